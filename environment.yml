# All that a build needs, with no root. docs/install.md has the commands.
name: dinn
channels: [conda-forge]
dependencies:
  - gcc>=16
  - binutils
  - cmake>=4.4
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
