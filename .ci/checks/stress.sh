# Leaks over a million calls, and ten million samples.
"$python" -m pytest -q -p no:cacheprovider -m stress -k "leak or ten_million"
