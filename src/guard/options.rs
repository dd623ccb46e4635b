//! Whether a command has an option, however that is spelled.

/// The options of one program, or of one of its subcommands.
#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    program: &'static str,
    /// Empty for a program that has none, or whose subcommands all have these options.
    subcommand: &'static str,
    /// Each short option as `LETTER=LONG`, with `+` between several long ones.
    letters: &'static str,
    /// The short options that take a value.
    with_value: &'static str,
}

const fn known(
    program: &'static str,
    subcommand: &'static str,
    letters: &'static str,
    with_value: &'static str,
) -> Options {
    Options { program, subcommand, letters, with_value }
}

const KNOWN: &[Options] = &[
    known("git", "push", "f=force d=delete n=dry-run u=set-upstream", "o"),
    known("git", "commit", "n=no-verify a=all m=message s=signoff", "mFCct"),
    known("git", "add", "f=force A=all u=update", ""),
    known("git", "branch", "f=force d=delete D=delete+force m=move M=move+force", "u"),
    known("git", "tag", "f=force d=delete", "mFu"),
    known("git", "checkout", "f=force", "bB"),
    known("git", "switch", "f=force C=force-create c=create", "cC"),
    known("git", "clean", "f=force n=dry-run", "e"),
    known("git", "rebase", "i=interactive f=force-rebase x=exec", "xsX"),
    known("git", "pull", "f=force r=rebase", "sX"),
    known("git", "fetch", "f=force p=prune", ""),
    known("git", "stash", "u=include-untracked a=all", "m"),
    known("git", "", "f=force", ""),
    known("rm", "", "f=force r=recursive R=recursive", ""),
    known("cp", "", "f=force r=recursive R=recursive", "t"),
    known("mv", "", "f=force", "t"),
    known("chmod", "", "R=recursive", ""),
    known("chown", "", "R=recursive", ""),
    known("sed", "", "i=in-place", "ef"),
    known("curl", "", "k=insecure X=request", "XHdou"),
    known("npm", "", "g=global f=force D=save-dev", ""),
    known("pnpm", "", "g=global D=save-dev", ""),
    known("pip", "", "U=upgrade e=editable", "er"),
    known("pip3", "", "U=upgrade e=editable", "er"),
    known("cargo", "install", "f=force", ""),
    known("docker", "rm", "f=force v=volumes", ""),
    known("docker", "rmi", "f=force", ""),
    known("docker", "system", "f=force a=all", ""),
    known("kubectl", "", "A=all-namespaces n=namespace f=filename", "nfol"),
];

/// Programs that take any unambiguous beginning of a long option.
const ABBREVIATING: [&str; 7] = ["git", "rm", "cp", "mv", "chmod", "chown", "sed"];

pub(super) fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

impl Options {
    /// Of a program that is not known, `-f` and `--force` are taken to be different options.
    pub fn of(program: &str, runs_subcommand: impl Fn(&str) -> bool) -> Self {
        let fits = |known: &&Self| {
            known.program == program
                && (known.subcommand.is_empty() || runs_subcommand(known.subcommand))
        };
        KNOWN.iter().find(fits).copied().unwrap_or_default()
    }

    /// What a short option means: `--delete` and `--force` for the `D` of `git branch`.
    fn spell_out(self, letter: char) -> Vec<String> {
        let mut known = self.letters.split(' ');
        match known.find_map(|entry| entry.strip_prefix(letter)?.strip_prefix('=')) {
            Some(long) => long.split('+').map(|name| format!("--{name}")).collect(),
            None => vec![format!("-{letter}")],
        }
    }

    /// Every option among some arguments, one by one, and in its long form if that is known.
    fn listed(self, arguments: &[String]) -> Vec<String> {
        let mut options = Vec::new();
        let mut words = arguments.iter().take_while(|word| *word != "--");
        while let Some(word) = words.next() {
            if !is_option(word) {
                continue;
            }
            let takes_value = word.find(|letter| self.with_value.contains(letter));
            let letters = &word[1..takes_value.map_or(word.len(), |at| at + 1)];
            if !letters.chars().all(|letter| letter.is_ascii_alphabetic()) {
                options.push(word.clone());
                continue;
            }
            options.extend(letters.chars().flat_map(|letter| self.spell_out(letter)));
            if takes_value == Some(word.len() - 1) {
                words.next();
            }
        }
        // The refspecs `+main` and `:main` do what these options do.
        if (self.program, self.subcommand) == ("git", "push") {
            for (sign, option) in [('+', "--force"), (':', "--delete")] {
                if arguments.iter().any(|word| word.len() > 1 && word.starts_with(sign)) {
                    options.push(option.into());
                }
            }
        }
        options
    }

    /// `--force=yes` is `--force`, and so may `--forc` be. But `--force` is not short for
    /// `--force-with-lease`.
    fn means(self, given: &str, wanted: &str) -> bool {
        let name = given.split('=').next().unwrap_or_default();
        let is_abbreviation = ABBREVIATING.contains(&self.program)
            && name.len() > 2
            && name.starts_with("--")
            && wanted.strip_prefix(name).is_some_and(|rest| !rest.starts_with(['-', '=']));
        given == wanted || name == wanted || is_abbreviation
    }

    /// Whether the arguments have every option that the rule has.
    pub fn are_given(self, rule: &[String], arguments: &[String]) -> bool {
        let given = self.listed(arguments);
        self.listed(rule).iter().all(|wanted| given.iter().any(|given| self.means(given, wanted)))
    }
}
