//! Redactions, restored backups and offline clones, in any order.

use fastrand::Rng;
use rstest::rstest;

use super::{Backup, reaches, sync};
use crate::git_life::servers::sign_with_stand_in;
use crate::spine::steps::{tip, titles};
use crate::support::{Repo, Team, team, world};

const SECRETS: [&str; 4] = ["alpha-key", "beta key", "gamma/key", "delta_key"];
const STEPS: usize = 30;

/// Takes random steps. Returns each card's title as typed, and the secrets that were redacted.
fn play(team: &Team, clones: &[&Repo], random: &mut Rng) -> (Vec<String>, Vec<&'static str>) {
    // Every clone has seen each secret, and so can learn it from any redaction.
    let mut typed = vec![format!("Card {}.", SECRETS.join(", "))];
    clones[0].board(&format!("add '{}'", typed[0])).ok();
    sync(clones);
    let mut backups = vec![Backup::of(&team.remote)];
    let mut redacted = Vec::new();
    for step in 0..STEPS {
        let clone = clones[random.usize(..clones.len())];
        // A secret that is typed after its redaction is a new one.
        let unredacted: Vec<_> = SECRETS.into_iter().filter(|it| !redacted.contains(it)).collect();
        let [one, other] = [(); 2].map(|()| random.choice(unredacted.iter().copied()));
        match (random.usize(..12), one) {
            (0..=3, _) => {
                typed.push(format!(
                    "Card {step}: {}; {}",
                    one.unwrap_or("none"),
                    other.unwrap_or("none")
                ));
                clone.board(&format!("add '{}'", typed.last().unwrap())).ok();
            }
            (4 | 5, Some(secret)) => {
                let is_offline = random.bool();
                clone.git(&format!("-c board.offline={is_offline} board redact '{secret}'"));
                redacted.push(secret);
            }
            (6, _) => backups.push(Backup::of(&team.remote)),
            (7, _) => random.choice(&backups).unwrap().restore(&team.remote),
            (8, _) => drop(clone.git("fetch -q")),
            _ => sync(&[clone]),
        }
    }
    (typed, redacted)
}

/// `REDACTION_SEEDS=200` in the environment tries more.
#[rstest]
fn they_add_up_and_blank_nothing_else() {
    let seeds = std::env::var("REDACTION_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let team = team(world());
        let cy = team.remote.clone_as("cy", "");
        if seed % 3 == 2 {
            // A clone that signs makes copies of the unsigned commits that a backup lost.
            sign_with_stand_in(&team.ana, "");
            cy.git("config board.gpgSign false");
        }
        let clones = [&team.ana, &team.ben, &cy];
        let (typed, redacted) = play(&team, &clones, &mut Rng::with_seed(seed));
        sync(&clones);
        sync(&clones);
        let blank = |title: &String| {
            redacted.iter().fold(title.clone(), |it, secret| it.replace(secret, "[redacted]"))
        };
        let mut expected: Vec<_> = typed.iter().map(blank).collect();
        expected.sort();
        for clone in clones {
            let mut found = titles(clone, "list --limit 0");
            found.sort();
            assert_eq!(found, expected, "seed {seed}");
            assert_eq!(tip(clone), tip(&team.remote), "seed {seed}");
            assert!(!redacted.iter().any(|secret| reaches(clone, secret)), "seed {seed}");
        }
    }
}
