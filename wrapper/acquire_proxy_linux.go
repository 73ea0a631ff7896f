package wrapper

import (
	"context"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// takeProxy starts the proxy, and leaves a plan that has its address. The proxy ends with this
// process and cleans up after itself, so it may come before signals are caught.
func (p *plan) takeProxy(ctx context.Context, h *holdings) error {
	if p.proxy.program == "" {
		return nil
	}
	order := standin.Order{Settings: p.proxySettings(), Folder: p.proxy.folder, Log: p.logger != nil, Warn: p.purpose == toExec}
	for _, name := range p.secretNames() {
		hosts, value := p.profile.Secrets[name].Hosts, asVariable(p.supply.secrets[name])
		if hosts == nil {
			continue
		}
		if h.secret != nil && strings.Contains(h.secret.text(), value) {
			return p.aboutSecret(name, fault.New("give it another input", "it has hosts, but the child would get its real value on standard input"))
		}
		order.Secrets = append(order.Secrets, standin.Secret{Name: name, Value: []byte(value), StandIn: p.supply.standIns[name], Hosts: hosts})
	}
	early := *p // for the proxy's goroutine, since the plan is about to be made again
	running, err := standin.Start(ctx, p.proxy.program, order, early.logRequest, func() {
		early.report(fault.New("see what has ended it, and start again", "%s has ended, so the child's requests fail from now on", standin.Program))
	})
	if err != nil {
		return err
	}
	h.undo = append(h.undo, running.Stop)
	p.proxy.address = running.Address
	err = p.replan()
	for _, warning := range running.Warnings {
		p.warn(warning.Hint, "%s", warning.Message)
	}
	return err
}

// logRequest gets only failures where there is no logger. Many clients show nothing of one but its status.
func (p *plan) logRequest(e standin.Event) {
	if p.logger == nil {
		p.report(fault.New(e.Problem.Hint, "the proxy for secrets with hosts: %s", p.withoutSecrets(e.Problem.Message)))
		return
	}
	attrs := []any{"host", p.withoutSecrets(e.Host), "method", e.Method, "status", e.Status, "secrets", strings.Join(e.Secrets, " ")}
	if e.Problem == nil {
		p.logger.Info("request", attrs...)
	} else {
		p.logger.Warn("request", append(attrs, "problem", p.withoutSecrets(e.Problem.Message), "hint", e.Problem.Hint)...)
	}
}

// withoutSecrets is for a text with a host that the child has chosen, which may be a secret's value. The proxy puts a host in lower case.
func (p *plan) withoutSecrets(text string) string {
	for name, secret := range p.supply.secrets {
		if value := asVariable(secret); len(value) >= redact.MinLength {
			text = strings.ReplaceAll(strings.ReplaceAll(text, value, "["+name+"]"), strings.ToLower(value), "["+name+"]")
		}
	}
	return text
}
