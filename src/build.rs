//! Links the program for a quick start on Linux: at a fixed address, and with one library fewer to load.
//!
//! A position-independent program relocates its tables on every start, which here costs more than
//! answering a query does. Libraries, the heap and the stack are still placed at random.
#![allow(clippy::disallowed_methods)]

fn main() {
    let target = |name| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if target("OS") == "linux"
        && target("ENV") == "gnu"
        && !target("FEATURE").contains("crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    println!("cargo::rerun-if-changed=src/build.rs");
}
