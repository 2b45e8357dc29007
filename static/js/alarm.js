// For a page that stands where a board should be, and can show no alerts.

import { sound } from "./sound.js";

sound(new Map([["trouble", "medium"]]));
