//! The gate and the set-up that suit a project, by the files at its top.

use std::path::Path;

/// The command that runs the project's tests.
pub fn suggested_gate(top: &Path) -> Option<&'static str> {
    /// A file, the text that it must contain, and the command that it suggests.
    const SIGNS: [(&str, &str, &str); 10] = [
        ("Cargo.toml", "", "cargo test"),
        ("go.mod", "", "go test ./..."),
        ("package.json", "\"test\"", "npm test"),
        ("pytest.ini", "", "pytest"),
        ("conftest.py", "", "pytest"),
        ("pyproject.toml", "", "pytest"),
        ("setup.cfg", "pytest", "pytest"),
        ("tox.ini", "pytest", "pytest"),
        ("Makefile", "\ntest:", "make test"),
        ("Makefile", "\ncheck:", "make check"),
    ];
    let contains = |file: &str, sign: &str| {
        std::fs::read(top.join(file))
            .is_ok_and(|text| format!("\n{}", String::from_utf8_lossy(&text)).contains(sign))
    };
    let gate = SIGNS.iter().find(|(file, sign, _)| contains(file, sign))?.2;
    // These tools keep the project's packages in an environment that only they enter.
    Some(match gate {
        "pytest" if top.join("uv.lock").exists() => "uv run pytest",
        "pytest" if top.join("poetry.lock").exists() => "poetry run pytest",
        _ => gate,
    })
}

/// The command that installs the project's dependencies. Cargo and Go fetch their own.
pub fn suggested_setup(top: &Path) -> Option<&'static str> {
    /// A file, and the command that it suggests.
    const SIGNS: [(&str, &str); 9] = [
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "yarn install --frozen-lockfile"),
        ("bun.lock", "bun install --frozen-lockfile"),
        ("bun.lockb", "bun install --frozen-lockfile"),
        ("package-lock.json", "npm ci"),
        ("npm-shrinkwrap.json", "npm ci"),
        ("uv.lock", "uv sync --locked"),
        ("poetry.lock", "poetry install"),
        ("package.json", "npm install --no-package-lock"),
    ];
    SIGNS.iter().find(|(file, _)| top.join(file).exists()).map(|&(_, command)| command)
}
