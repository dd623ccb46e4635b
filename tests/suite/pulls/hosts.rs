use rstest::rstest;

use crate::proof::steps::script;
use crate::support::{Team, team};

/// Knows one alias, as `ssh -G` would.
const SSH: &str = "#!/bin/sh\nfor host; do :; done\n\
                   test $host = work && host=forge.invalid\necho hostname $host\n";

#[rstest]
#[case("short:team/app", "forge.invalid")]
#[case("git@work:team/app.git", "forge.invalid")]
#[case("https://old.invalid/team/app", "forge.invalid")]
#[case("https://work:8443/team/app", "work:8443")]
#[case("ssh://git@ssh.github.com:443/team/app.git", "github.com")]
fn the_host_is_the_one_that_git_would_reach(team: Team, #[case] url: &str, #[case] host: &str) {
    let project = super::stub::Project::new(&team, "");
    let ana = &project.ana;
    ana.board("done --pr 7").ok();
    script(ana, "../bin/ssh", SSH);
    script(ana, "../bin/gh", "#!/bin/sh\necho $GH_HOST >\"$(dirname \"$0\")/calls\"; exit 1\n");
    ana.git("config --unset board.forgeRepo");
    ana.git("config board.offline true");
    ana.git("config url.git@work:.insteadOf short:");
    ana.git("config url.https://forge.invalid/.insteadOf https://old.invalid/");
    ana.git(&format!("remote set-url origin {url}"));
    ana.board("audit --forge").exits(3);
    assert_eq!(project.calls().trim(), host);
}
