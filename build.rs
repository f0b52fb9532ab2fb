//! Links a release so that a short process touches few pages. Page faults are most of what a hook costs.

use std::env::var;
use std::process::Command;

/// The first glibc whose loader reads packed relocations.
const PACKING_SINCE: [u32; 2] = [2, 36];

fn answer(program: &str, question: &str) -> Option<String> {
    let output = Command::new(program).arg(question).output().ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}

fn glibc_version() -> Option<Vec<u32>> {
    answer("getconf", "GNU_LIBC_VERSION")?
        .strip_prefix("glibc ")?
        .split('.')
        .map(|part| part.parse().ok())
        .collect()
}

fn main() {
    println!("cargo::rerun-if-changed=link/hot.ld");
    let [profile, target, host, flags, root] =
        ["PROFILE", "TARGET", "HOST", "CARGO_ENCODED_RUSTFLAGS", "CARGO_MANIFEST_DIR"]
            .map(|name| var(name).unwrap_or_default());
    // A linker of the user's choice, such as mold, may not read linker scripts.
    let has_own_linker = var("RUSTC_LINKER").is_ok() || flags.contains("link");
    if profile != "release" || target != "x86_64-unknown-linux-gnu" || target != host || has_own_linker {
        return;
    }
    println!("cargo::rustc-link-arg-bins=-T{root}/link/hot.ld");
    // With the unwinder inside, there is one library fewer to load.
    if let Some(unwinder) = answer("cc", "-print-file-name=libgcc_eh.a").filter(|path| path.starts_with('/'))
    {
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,{unwinder},--no-whole-archive");
    }
    if glibc_version().is_some_and(|version| version[..] >= PACKING_SINCE[..]) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
