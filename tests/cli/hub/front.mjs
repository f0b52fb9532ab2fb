// A reverse proxy on loopback, which prints its port: front.mjs NODE-URL
// With CERTIFICATE and KEY it ends TLS. With TOKEN it signs each request, for a client that cannot.
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";

const { CERTIFICATE, KEY, TOKEN } = process.env;
const target = new URL(process.argv[2]);

function forward(request, response) {
  const own = `127.0.0.1:${server.address().port}`;
  const headers = { ...request.headers };
  // Only the proxy's own name is changed, so that the hub judges any other.
  for (const name of ["host", "origin"].filter((name) => name in headers)) {
    headers[name] = headers[name].replace(own, target.host);
  }
  if (TOKEN) headers.authorization = `Bearer ${TOKEN}`;
  const options = { path: request.url, method: request.method, headers };
  const onward = http.request(target, options, (answer) => {
    answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  });
  request.pipe(onward).on("error", () => response.destroy());
}

const server = CERTIFICATE
  ? https.createServer({ cert: readFileSync(CERTIFICATE), key: readFileSync(KEY) }, forward)
  : http.createServer(forward);
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
