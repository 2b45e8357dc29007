"""The five papers' tables, each beside ours. A paper's module has one function, ``reproduce``."""

PAPERS = {
    "smart-har": "harweb.research.papers.smart_har:reproduce",
    "uwb": "harweb.research.papers.uwb:reproduce",
    "mmwave-fusion": "harweb.research.papers.mmwave_fusion:reproduce",
    "wgf-ln": "harweb.research.papers.wgf_ln:reproduce",
    "sd-hmm": "harweb.research.papers.sd_hmm:reproduce",
}
