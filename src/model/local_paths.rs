//! Keeping the names of one machine's folders off the board.

use super::token;

/// An absolute path with a hash in place of its folders: `/home/ana/plan.md` is `/HASH/plan.md`.
pub fn without_folders(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    format!("/{}/{name}", token(&[path.as_bytes()]))
}

/// The text with `name` in place of `folder`, wherever that begins a path or is one.
pub fn abbreviate(text: &str, folder: &str, name: &str) -> String {
    let folder = folder.trim_end_matches(['/', '\\']);
    if folder.is_empty() {
        return text.to_owned();
    }
    let is_in_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let mut abbreviated = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(folder) {
        let end = start + folder.len();
        if !text[..start].ends_with(is_in_name) && !text[end..].starts_with(is_in_name) {
            abbreviated += &text[copied..start];
            abbreviated += name;
            copied = end;
        }
    }
    abbreviated + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_folder_is_abbreviated() {
        let text = "cp /app/a --to=/app /apple src/app /app";
        assert_eq!(abbreviate(text, "/app/", "~"), "cp ~/a --to=~ /apple src/app ~");
        assert_eq!(abbreviate(text, "/", "~"), text);
    }
}
