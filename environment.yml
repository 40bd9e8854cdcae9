# All that a build needs, with no root. docs/install.md has the commands.
name: dinn
channels: [conda-forge]
dependencies:
  - c-compiler
  - cmake
  - ninja
  - pkg-config
  - hdf5
  - zlib
  - yaml
  - jansson
  - protobuf-c
  - openblas
  - opencl-headers
  - clblast
  - python
  - pip
