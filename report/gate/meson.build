gate_sources = files(
)
