"""Hear what a page really sends to its speaker."""

# Whatever is connected to the speaker also feeds an analyser, whose peak is kept.
EAR = """
const connect = AudioNode.prototype.connect;
window.peak = 0;
AudioNode.prototype.connect = function (target) {
  if (target instanceof AudioDestinationNode) {
    const ear = new AnalyserNode(this.context, { fftSize: 32768 });
    const samples = new Float32Array(ear.fftSize);
    connect.call(this, ear);
    setInterval(() => {
      ear.getFloatTimeDomainData(samples);
      window.peak = samples.reduce((a, b) => Math.max(a, b), window.peak);
    }, 50);
  }
  return connect.apply(this, arguments);
};
"""


def is_heard(page):
    return page.evaluate("window.peak") > 0.1


def hush(page):
    """Wait for a quiet second, and forget what was heard before it."""
    while True:
        page.evaluate("window.peak = 0")
        page.wait_for_timeout(1000)
        if not is_heard(page):
            return
