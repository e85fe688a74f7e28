cause_sources = files(
)
