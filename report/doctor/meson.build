doctor_sources = files(
)
