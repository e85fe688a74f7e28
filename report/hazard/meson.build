hazard_sources = files(
)
