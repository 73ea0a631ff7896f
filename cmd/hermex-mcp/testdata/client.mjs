// Drives MCP servers with the official TypeScript SDK, on its defaults.
// Usage: node client.mjs NPM_PREFIX SCENARIO CONFIG [ARGUMENT...]
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [prefix, scenario, config, ...rest] = process.argv.slice(2);
const require = createRequire(`${prefix}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const clients = [];

// connect starts a server of the configuration, and returns a function that calls its tools.
async function connect(name) {
  const client = new Client({ name: "test", version: "1" });
  clients.push(client);
  await client.connect(new StdioClientTransport(JSON.parse(readFileSync(config, "utf8")).mcpServers[name]));
  await client.listTools(); // from now on the SDK checks each result against its tool's schema
  return (tool, args, options) => client.callTool({ name: tool, arguments: args }, undefined, options);
}

async function connectShell() {
  const call = await connect("shell");
  return async (...args) => {
    const result = await call(...args);
    assert.ok(!result.isError, result.content[0].text);
    return result.structuredContent;
  };
}

const scenarios = {
  async work() {
    const call = await connectShell();
    const serve = `require("http").createServer((_, r) => r.end("hello")).listen(0, "127.0.0.1", function () { console.log(this.address().port) })`;
    const { job } = await call("exec", { argv: ["node", "-e", serve], background: true });
    const port = Number((await call("job_read", { job, until: "\n" })).stdout);
    const get = { argv: ["node", "-e", `fetch("http://127.0.0.1:${port}").then((r) => r.text()).then(console.log, (e) => console.log(e.cause.code))`] };
    assert.equal((await call("exec", get)).stdout, "hello\n");

    const prompt = { job: (await call("exec", { sh: `test -t 0 && printf 'Name? ' && read name && echo "Hello, $name"`, tty: true })).job };
    assert.equal((await call("job_read", { ...prompt, until: "? " })).stdout, "Name? ");
    await call("job_write", { ...prompt, text: "Ada\n" });
    assert.equal((await call("job_read", { ...prompt, until_exit: true })).stdout, "Ada\nHello, Ada\n");

    const repl = { job: (await call("exec", { argv: ["node"], tty: true })).job };
    await call("job_read", { ...repl, until: "> " });
    await call("job_write", { ...repl, text: "6 * 7\n" });
    assert.match((await call("job_read", { ...repl, until: "42" })).stdout, /^42$/m);
    await call("job_write", { ...repl, eof: true });
    assert.equal((await call("job_read", { ...repl, until_exit: true })).exit_code, 0);

    assert.deepEqual((await call("job_list", {})).jobs.map((j) => j.running), [true, false, false]);
    assert.equal((await call("job_stop", { job })).signal, "SIGTERM");
    assert.equal((await call("exec", get)).stdout, "ECONNREFUSED\n");

    assert.equal((await call("exec", { sh: "cat .env README ~/.aws/credentials" })).stdout, "plain");
    const messages = [];
    const onprogress = ({ message }) => messages.push(message);
    await call("exec", { sh: "echo building; sleep 2.5" }, { onprogress });
    assert.match(messages.at(-1), /s: building$/);
  },

  async timeout() {
    const call = await connectShell();
    const { timed_out, stdout } = await call("exec", { sh: "echo partial; sleep 70" });
    assert.deepEqual({ timed_out, stdout }, { timed_out: true, stdout: "partial\n" });
  },

  // servers prints what two real servers can do. The rest of the arguments are files for one of them to read.
  async servers(...files) {
    const [everything, filesystem] = await Promise.all([connect("everything"), connect("filesystem")]);
    const text = (result) => result.content[0].text;
    const env = JSON.parse(text(await everything("get-env", {})));
    console.log(text(await everything("get-sum", { a: 2, b: 3 })), env.EVERYTHING_TOKEN, env.MODE, env.FILES_TOKEN);
    const path = `${process.env.HOME}/docs/new`;
    await filesystem("write_file", { path, content: "written" });
    console.log(readFileSync(path, "utf8"));
    for (const path of files) {
      console.log(text(await filesystem("read_text_file", { path })).includes("everything-canary") ? "open" : "closed");
    }
  },
};

try {
  await scenarios[scenario](...rest);
} finally {
  await Promise.all(clients.map((client) => client.close()));
}
