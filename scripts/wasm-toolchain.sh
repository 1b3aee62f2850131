# Sourced by scripts that compile to wasm. Defines `cargo_wasm`, which is `cargo` for that target.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tickseal
target=wasm32-unknown-unknown
wasm_path=$PATH

if [ ! -d "$(rustc --print target-libdir --target $target)" ]; then
  if command -v micromamba >/dev/null; then
    # conda-forge has no standard library for wasm that matches Rust 1.95.
    [ -x "$cache/rust-wasm/bin/cargo" ] ||
      micromamba create -y -q -p "$cache/rust-wasm" -c conda-forge rust=1.96.0 rust-std-$target=1.96.0
    wasm_path=$cache/rust-wasm/bin:$PATH
  else
    rustup target add $target
  fi
fi

# Panic messages hold source paths, and none of this machine's may end up in a committed module.
cargo_wasm() (
  export PATH=$wasm_path
  export CARGO_TARGET_DIR=target/wasm
  flags=("--remap-path-prefix=$PWD=." "--remap-path-prefix=$(rustc --print sysroot)=rust")
  cargo fetch --locked -q
  for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
    flags+=("--remap-path-prefix=$registry=crates")
  done
  CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}") cargo "$@" --locked --target $target
)
