// Only a phone needs its filters folded away.

document.getElementById("filters").open ||= matchMedia("(min-width: 40rem)").matches;
