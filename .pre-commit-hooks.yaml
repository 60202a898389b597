- id: migrate-scan
  name: migrate scan --check
  description: Fails when legacy ATen API comes back into a file that is on the stable ABI.
  entry: migrate scan --check
  language: python
  files: \.(c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inl|inc|tpp|ipp|mm)$
  pass_filenames: false
  require_serial: true
