picture_sources = files(
)
