// Reads a job's server-sent events. EventSource would do it, but cannot send the API key.

import { call } from "./api.js";

const RETRY_MILLISECONDS = 1500;

/** Yields `{event, data}` up to the `end` event. While the service is away, it yields the event `lost`. */
export async function* jobEvents(id, signal) {
  const headers = {};
  while (!signal.aborted) {
    try {
      const response = await call("GET", `/jobs/${id}/events`, { headers, signal });
      yield { event: "connected" };
      for await (const message of messages(response)) {
        if (!message.data) continue; // a keep-alive
        headers["Last-Event-ID"] = message.id;
        yield { event: message.event, data: JSON.parse(message.data) };
        if (message.event === "end") return;
      }
    } catch (error) {
      if (error.status >= 400 && error.status < 500) throw error;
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
