// For the page that says that monitoring has stopped. It stays, and sounds, until that is over.

import { isServing } from "./reachable.js";

const EVERY_MS = 5000;
const url = location.href.split("#")[0];

setInterval(async () => (await isServing(url)) && location.replace(url), EVERY_MS);
