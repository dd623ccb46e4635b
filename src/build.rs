//! On Linux, links the unwinder into the program. Loading it from `libgcc_s` instead adds about a
//! twentieth to the time of a read.

#![allow(clippy::disallowed_methods, clippy::print_stdout)]

fn main() {
    let target = |name| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let is_static = target("FEATURE").contains("crt-static");
    if target("OS") == "linux" && target("ENV") == "gnu" && !is_static {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    println!("cargo::rerun-if-changed=src/build.rs");
}
