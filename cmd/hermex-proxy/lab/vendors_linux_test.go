package lab

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// A vendor is a mock of the three APIs for models. Its model has the shell tool run the task, and then says that it is done.
type vendor struct {
	mu     sync.Mutex
	bodies map[string]string // all that has come with each key
}

const (
	task = "sh ./task.sh"
	done = "All-is-done"
)

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	body, key := string(data), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")+r.Header.Get("X-Api-Key")+r.Header.Get("X-Goog-Api-Key")
	event := func(kind string, data keys) {
		if w.Header().Set("Content-Type", "text/event-stream"); kind != "" {
			data["type"] = kind
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", must(json.Marshal(data)))
	}
	// offered returns the first of the tools that the request has, unless it has a tool's result too.
	// Only then does the model say that it is done, since an agent also shows the answer to a request for a title.
	offered := func(result string, tools ...string) (tool, text string) {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.bodies[key] += body
		if strings.Contains(body, `"`+result+`"`) {
			return "", done
		}
		for _, tool := range tools {
			if strings.Contains(body, `"name":"`+tool+`"`) {
				return tool, ""
			}
		}
		return "", "A title"
	}
	switch path := r.URL.Path; {
	case r.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired)
	case strings.HasSuffix(path, "/responses"):
		tool, text := offered("custom_tool_call_output", "exec")
		answerAsOpenAI(event, tool, text)
	case strings.HasSuffix(path, "/messages"):
		tool, text := offered("tool_result", "Bash", "bash")
		answerAsAnthropic(event, tool, text)
	case strings.HasSuffix(path, ":streamGenerateContent"):
		tool, text := offered("functionResponse", "run_shell_command")
		part := keys{"text": text}
		if tool != "" {
			part = keys{"functionCall": keys{"name": tool, "args": keys{"command": task}}}
		}
		event("", candidate(part))
	case strings.HasSuffix(path, ":generateContent"): // it chooses a model
		_ = json.NewEncoder(w).Encode(candidate(keys{"text": `{"complexity_reasoning": "none", "complexity_score": 1}`}))
	case strings.HasSuffix(path, "/hello"):
		fmt.Fprint(w, "{}")
	default:
		http.NotFound(w, r)
	}
}

// take returns what has come with a key since the last call.
func (v *vendor) take(key string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	defer delete(v.bodies, key)
	return v.bodies[key]
}

func candidate(part keys) keys {
	return keys{"candidates": []keys{{"content": keys{"role": "model", "parts": []keys{part}}, "finishReason": "STOP"}}}
}

func answerAsOpenAI(event func(string, keys), tool, text string) {
	item := keys{"type": "message", "id": "m", "role": "assistant", "content": []keys{{"type": "output_text", "text": text}}}
	if tool != "" {
		item = keys{"type": "custom_tool_call", "call_id": "c", "name": tool, "input": `text(await tools.exec_command({cmd: "` + task + `"}))`}
	}
	event("response.created", keys{"response": keys{"id": "r"}})
	event("response.output_item.done", keys{"item": item})
	event("response.completed", keys{"response": keys{"id": "r"}})
}

func answerAsAnthropic(event func(string, keys), tool, text string) {
	block, delta, reason := keys{"type": "text", "text": ""}, keys{"type": "text_delta", "text": text}, "end_turn"
	if tool != "" {
		block, reason = keys{"type": "tool_use", "id": "toolu_1", "name": tool, "input": keys{}}, "tool_use"
		delta = keys{"type": "input_json_delta", "partial_json": `{"command": "` + task + `", "description": "The task"}`}
	}
	usage := keys{"input_tokens": 1, "output_tokens": 1}
	event("message_start", keys{"message": keys{"id": "m", "type": "message", "role": "assistant", "model": "mock", "content": []keys{}, "usage": usage}})
	event("content_block_start", keys{"index": 0, "content_block": block})
	event("content_block_delta", keys{"index": 0, "delta": delta})
	event("content_block_stop", keys{"index": 0})
	event("message_delta", keys{"delta": keys{"stop_reason": reason}, "usage": usage})
	event("message_stop", keys{})
}
