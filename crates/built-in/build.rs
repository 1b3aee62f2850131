//! Rebuilds the crate when an embedded file is added or removed, which cargo cannot see by itself.

fn main() {
    println!("cargo:rerun-if-changed=../arena/modules");
}
