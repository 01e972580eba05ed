// Reads a job's server-sent events. EventSource would do it, but cannot send the API key.

import { call } from "./api.js";

const RETRY_MILLISECONDS = 1500;
const SILENCE_MILLISECONDS = 35_000; // the service sends a keep-alive every 10 seconds

/** Yields `{event, data}` up to the `end` event. While the service is away, it yields the event `lost`. */
export async function* jobEvents(id, signal) {
  const headers = {};
  while (!signal.aborted) {
    // A connection that a sleeping laptop or a lost host leaves behind never ends by itself.
    const silence = new AbortController();
    let timer;
    const listen = () => {
      clearTimeout(timer);
      timer = setTimeout(() => silence.abort(), SILENCE_MILLISECONDS);
    };
    try {
      listen();
      const options = { headers, signal: AbortSignal.any([signal, silence.signal]) };
      const response = await call("GET", `/jobs/${id}/events`, options);
      yield { event: "connected" };
      for await (const message of messages(response)) {
        listen();
        if (!message.data) continue; // a keep-alive
        headers["Last-Event-ID"] = message.id;
        yield { event: message.event, data: JSON.parse(message.data) };
        if (message.event === "end") return;
      }
    } catch (error) {
      if (error.isFinal) throw error;
    } finally {
      clearTimeout(timer);
    }
    yield { event: "lost" };
    await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
  }
}

/** Each message's fields by name. The service ends lines with \n and sends its data as one line. */
async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const whole = (rest + chunk.value).split("\n\n");
    rest = whole.pop();
    for (const message of whole) {
      yield Object.fromEntries(message.split("\n").map((line) => line.split(/: ?(.*)/s)));
    }
  }
}
