//! On Linux, links the unwinder into the program. Loading it from `libgcc_s` instead adds about a
//! twentieth to the time of a read.
//!
//! On Windows, gives the main thread the 8 MB of stack that it has elsewhere, in place of 1 MB.

#![allow(clippy::disallowed_methods, clippy::print_stdout)]

fn main() {
    let target = |name| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let is_static = target("FEATURE").contains("crt-static");
    if target("OS") == "linux" && target("ENV") == "gnu" && !is_static {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    if target("ENV") == "msvc" {
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    }
    println!("cargo::rerun-if-changed=src/build.rs");
}
