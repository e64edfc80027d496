// Debugs saxpy's kernel through Microsoft's test client. The arguments are the launch
// configuration, the source file and the line to stop at.

const { DebugClient } = require("@vscode/debugadapter-testsupport");

const DEADLINE_MILLISECONDS = 240_000;

async function debug(client, configuration, path, line) {
  let output = "";
  client.on("output", ({ body }) => (output += body.category === "stdout" ? body.output : ""));
  const stopAfter = async (request) => (await Promise.all([client.waitForEvent("stopped"), request()]))[0].body;
  const topFrame = async (threadId) => (await client.stackTraceRequest({ threadId })).body.stackFrames[0];
  const locals = async (threadId) => {
    const { scopes } = (await client.scopesRequest({ frameId: (await topFrame(threadId)).id })).body;
    const { variables } = (await client.variablesRequest(scopes[0])).body;
    return variables.map(({ name, value }) => `${name}=${value}`).sort().join(" ");
  };

  // This checks the breakpoint, the reason for the stop, and its file and line.
  let { threadId } = await stopAfter(() => client.hitBreakpoint(configuration, { path, line }));
  await client.setBreakpointsRequest({ source: { path }, breakpoints: [] });
  ({ threadId } = await stopAfter(() => client.evaluateRequest({ expression: "work-item 70", context: "repl" })));
  const { threads } = (await client.threadsRequest()).body;
  console.log(threads.find(({ id }) => id === threadId).name);

  const { reason } = await stopAfter(() => client.nextRequest({ threadId }));
  console.log(reason, "by", (await topFrame(threadId)).line - line, "line:", await locals(threadId));
  const [exit] = await Promise.all([client.waitForEvent("exited"), client.continueRequest({ threadId })]);
  console.log(`${output}status ${exit.body.exitCode}`);
}

async function main([configuration, path, line]) {
  const client = new DebugClient("wavebreak", "--interpreter=dap", "wavebreak");
  client.defaultTimeout = DEADLINE_MILLISECONDS;
  await client.start();
  try {
    await debug(client, JSON.parse(configuration), path, Number(line));
  } finally {
    await client.stop();
  }
}

main(process.argv.slice(2)).then(() => process.exit(0));
