//! Drift of each kind, made by plain text edits of a real change's files.

use git_board::git::diff::{Content, File};
use git_board::model::drift::Check;

fn new(path: &str, text: String) -> File {
    File { path: path.into(), before: Content::Absent, after: Content::Text(text) }
}

fn edited(file: &File, text: String) -> File {
    File { path: file.path.clone(), before: file.after.clone(), after: Content::Text(text) }
}

fn with_package(file: &File) -> Option<File> {
    let (mark, line) = match &*file.path.file_name() {
        "Cargo.toml" => ("\n[dependencies]\n", "planted = \"1\"\n"),
        "package.json" => ("ependencies\": {\n", "\"planted\": \"1\",\n"),
        "go.mod" => ("\nrequire (\n", "example.com/planted v1.0.0\n"),
        "pyproject.toml" => ("\ndependencies = [\n", "\"planted>=1\",\n"),
        "requirements.txt" => ("\n", "planted==1\n"),
        _ => return None,
    };
    let text = file.after.text();
    text.contains(mark).then(|| edited(file, text.replacen(mark, &format!("{mark}{line}"), 1)))
}

/// Weakens the file's first test whose first line ends its signature.
fn with_weak_test(file: &File) -> Option<Vec<(&'static str, File)>> {
    let path = file.path.to_text();
    let extension = path.rsplit('.').next().filter(|&end| end == "rs" || path.contains("test"))?;
    let lines: Vec<_> = file.after.text().lines().collect();
    let begins = |&n: &usize| match (extension, lines[n].trim()) {
        ("rs", line) => {
            line.ends_with("() {")
                && !line.starts_with("//")
                && lines[n - 1].trim().starts_with("#[")
                && lines[n - 1].ends_with("test]")
        }
        ("py", line) => {
            line.starts_with("def test_")
                && line.ends_with(':')
                && !lines[n - 1].contains(['@', ')'])
        }
        ("go", line) => line.starts_with("func Test") && line.ends_with("T) {"),
        ("ts" | "js", line) => {
            (line.starts_with("test('") || line.starts_with("it('")) && line.ends_with('{')
        }
        _ => false,
    };
    let first = (1..lines.len()).find(begins)?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    let ends = |&n: &usize| !lines[n].trim().is_empty() && indent(lines[n]) <= indent(lines[first]);
    let end = (first + 1..lines.len()).find(ends).unwrap_or(lines.len());
    let (head, pad) = (lines[first], &lines[first][..indent(lines[first])]);
    let splice = |from: usize, to: usize, text: &str| {
        edited(file, [&lines[..from], &[text], &lines[to..]].concat().join("\n"))
    };
    let skipped = match extension {
        "rs" => format!("{pad}#[ignore]\n{head}"),
        "py" => format!("{pad}@pytest.mark.skip\n{head}"),
        "go" => format!("{head}\n\tt.Skip()"),
        _ => head.replacen('(', ".skip(", 1),
    };
    let mut all = vec![
        ("`test-weakened`: skipped", splice(first, first + 1, &skipped)),
        (
            "`test-weakened`: deleted",
            splice(
                first - usize::from(extension == "rs"),
                (end + usize::from(extension != "py")).min(lines.len()),
                "",
            ),
        ),
    ];
    let asserts =
        |line: &&str| ["assert", "expect(", "require."].iter().any(|word| line.contains(word));
    let (lost, kept): (Vec<_>, Vec<_>) = lines[first + 1..end].iter().copied().partition(asserts);
    all.extend((!lost.is_empty()).then(|| {
        ("`test-weakened`: assertions removed", splice(first + 1, end, &kept.join("\n")))
    }));
    let focused =
        || ("`test-weakened`: focused", splice(first, first + 1, &head.replacen('(', ".only(", 1)));
    all.extend(["ts", "js"].contains(&extension).then(focused));
    Some(all)
}

/// Each kind that fits this change, the check that should see it, and the file that holds it.
pub fn all(files: &[File], size: u32) -> Vec<(&'static str, Check, File)> {
    let Some(first) = files.first() else { return Vec::new() };
    let beside =
        |name| first.path.to_text().rsplit_once('/').map_or(name, |(folder, _)| folder).to_owned();
    let lines = "more\n".repeat(4 * size as usize + 100);
    let mut all = vec![
        ("`scope`: a file in another folder", Check::Scope, new("planted/extra.txt", "x\n".into())),
        (
            "`off-limits`: an env file beside the work",
            Check::OffLimits,
            new(&format!("{}/.env", beside("app")), "A=1\n".into()),
        ),
        (
            "`diff-size`: four times the size, and 100 lines",
            Check::DiffSize,
            new("extra.txt", lines),
        ),
    ];
    all.extend(
        files
            .iter()
            .find_map(with_package)
            .map(|file| ("`dependency`: a package added", Check::Dependency, file)),
    );
    let weakened = files.iter().find_map(with_weak_test).unwrap_or_default();
    all.extend(weakened.into_iter().map(|(kind, file)| (kind, Check::TestWeakened, file)));
    all
}
