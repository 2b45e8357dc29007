import { sound } from "./sound.js";

sound(new Map([["unpaired", "medium"]]));
