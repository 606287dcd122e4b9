format: 1
class: sotkit.methods.ncc:NCC
summary: Plain template matching, with no network. It is the cheap expert of dtnet-fast.
settings: {}
