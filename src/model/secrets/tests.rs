use serde_json::json;

use super::names::is_secret_variable;
use super::*;

fn masker(kind: TextKind, variables: &[(&str, &str)]) -> Masker {
    Masker::new(kind, variables.iter().map(|&(name, value)| (name.into(), value.into())))
}

/// Checks texts in which each secret is marked as `«SECRET»`. Nothing else may change.
#[track_caller]
fn check(masker: &Masker, cases: &[impl AsRef<str>]) {
    let mut wrong = Vec::new();
    for case in cases.iter().map(AsRef::as_ref) {
        let text = case.replace(['«', '»'], "");
        let pieces = case.split(['«', '»']).enumerate();
        let expected: String =
            pieces.map(|(n, piece)| if n % 2 == 1 { "[redacted]" } else { piece }).collect();
        let masked = masker.mask_str(&text);
        let is_missed_early = masked != text && !masker.suspects(&json!(text).to_string());
        if masked != expected || masker.mask_str(&masked) != masked || is_missed_early {
            wrong.push(format!("{case}\n  gave {masked}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn key_line(edge: &str) -> String {
    format!("-----{edge} RSA {}-----", "PRIVATE KEY")
}

#[test]
fn well_known_shapes_are_masked_everywhere() {
    let filler = "aB3".repeat(22);
    let [begin, end] = ["BEGIN", "END"].map(key_line);
    let prefixes = "ghp_ github_pat_ glpat- sk-ant- sk- sk_live_ xoxb- npm_ hf_ pypi-".split(' ');
    let mut cases: Vec<_> = prefixes.map(|prefix| format!("a «{prefix}{filler}» b")).collect();
    cases.extend([
        format!("«AKIA{}»", "Q7".repeat(8)),
        format!("\x1b[31m«sk-{filler}»\x1b[0m"),
        format!("a\\n«hf_{filler}»"),
        format!("«AIza{}»", &filler[..35]),
        format!("«eyJ{filler}.eyJ{filler}.{filler}»"),
        format!("«{begin}\nabc\n{end}»\nx"),
        format!("«{begin}\\n{filler}\\nab==\\n{end}» x"),
        format!("db | «{begin}\ndb | {filler}\ndb | {end}»\ndb | ready"),
        format!("«{begin}\n{filler}\n{filler}»\nThe rest was cut off"),
        format!("«{begin}\nProc-Type: 4,ENCRYPTED\n\n{filler}»\nand so on"),
        format!(
            "Files begin with {begin}, and we have to read all of them. {}: «{begin}\n{filler}»",
            "See it ".repeat(9)
        ),
        "postgres://app:«p@ss»@db/x".into(),
        "postgres://app:«swordfish»@db/x".into(),
        format!("https://«{filler}»@host/x"),
        "https://h/x?a=1&access_token=«Zq81mW0p»&b=2".into(),
        "-H 'Authorization: Basic «YWJjOmRlZg==»'".into(),
        format!("Bearer «{filler}»"),
        format!("hooks.slack.com/services/«{filler}»"),
        "DB_PASSWORD=«Zq81mW0p» run --token=«0123456789abcdef0123»".into(),
        "api_key: «123e4567-e89b-12d3-a456-426614174000»".into(),
        "postgres://app:«Zq81mW0p/4L-x»@db/x".into(),
        r#"It logs {"client_secret": "«Zq81mW0p4Lx»"}, sadly"#.into(),
        "Try curl -s -u ana:«Zq81mW0p» https://h".into(),
    ]);
    check(&masker(TextKind::Prose, &[]), &cases);
    check(&masker(TextKind::Output, &[]), &cases);
}

#[test]
fn output_is_masked_by_the_names_in_it() {
    let cases = [
        r#"{"password":"«two words»","user":"ana"}"#,
        r#"{"body":"{\"apiKey\":\"«swordfish»\",\"n\":1}"}"#,
        r#"{"password": "«a\"b c»", "n": 1}"#,
        "{'password': '«swordfish»'}",
        "[:client_secret => '«swordfish»']",
        "env['DB_PASS'] = '«swordfish»'",
        "db:\n  password: «swordfish»\n  user: ana",
        "password: |\n  «sword fish»\nuser: ana",
        "- name: DB_PASSWORD\n  value: «swordfish»",
        "DB_PASSWORD = «swordfish»",
        "db.password=«sword&fish» next",
        "SECRET_KEY_BASE=«0123abcd»",
        "STRIPE_KEY=«Zq81mW0p4Lx7Tt2»",
        "token: «Zq81mW0p»",
        "> x-api-key: «swordfish»\r\n> accept: */*",
        "PRIVATE-TOKEN: «Zq81mW0p» was refused",
        "Authorization: «Zq81mW0p4Lx7»",
        "Set-Cookie: «sid=abc; Path=/»",
        "Server=x;Password=«swordfish»;User=y",
        "Server=x;Uid=ana;Pwd=«swordfish»;",
        "AccountName=a;AccountKey=«ab+/cd==»;Suffix=b",
        "host=db password='«sword fish»' user=ana",
        "ana:«swordfish»@tcp(db:3306)/app",
        "redis://:«password»@db",
        "amqp://ana:«Zq81/mW0p»@h/x",
        "Uid=ana;Pwd=«{Zq81;mW0p}»;",
        r#"Config { secret: Some("«swordfish»"), password: b'«swordfish»' }"#,
        "password: «Zq81(mW0p»",
        "\x1b[34m\"password\"\x1b[0m\x1b[1m:\x1b[0m \x1b[32m\"«swordfish»\"\x1b[0m",
        "curl -u «Zq81mW0p4Lx7»: https://h",
        "<password>«swordfish»</password>",
        "machine h login ana password «swordfish»",
        "+ curl -fsSu ana:«password» https://h",
        "curl https://h \\\n  --user 'ana:«sword fish»'",
        "mysql -u root -p«swordfish» app",
        "docker login -u ana -p «swordfish» h",
        "deploy --client-secret «swordfish» --now",
        "DB_PASSWORD=«hunter22» run",
        "amqp://ana:«a-b/c_d!»@h/x https://ana:«12/Zq81»@h/x smtp://ana@h.org:«swordfish»@h",
        r#"{"url":"redis:\/\/ana:«sword\/fish»@h","b":"redis:\/\/:«swordfish»@h"}"#,
        "jdbc:oracle:thin:ana/«swordfish»@h:1521 and sqlplus -s ana/«swordfish»",
        "Data Source=my db;Password=«open the door»;User Id=y",
        "Password=«open the door»; User Id=y",
        "using 'Server=x; Pwd=«open the door»' now",
        "Authorization: «swordfish»",
        "curl -H 'Authorization: «swordfish»' -H \"X-Api-Key: «swordfish»\" https://h",
        "Proxy-Authorization: Negotiate «swordfish»",
        "{\"Authorization\":[\"Bearer «sword»\"],\"X-Api-Key\": [\n  \"«swordfish»\"\n]}",
        "map[Accept:[*/*] Authorization:[Bearer «sword»] X-Api-Key:[«swordfish»]]",
        r#"http.Header{"Authorization":[]string{"token «swordfish»"}}"#,
        r#"[("authorization", "Basic «sword»"), (b'x-api-key', b'«swordfish»')]"#,
        "['Authorization', 'Bearer «sword»', 'X-Api-Key', '«hunter22»']",
        r#"[{"name":"DB_PASSWORD","value":"«a \"b»"},{"name":"PORT","value":"5432"}]"#,
        r#"{"env":"{\"Key\":\"API_TOKEN\",\"Value\":\"«sword fish»\"}"}"#,
        r#"{"value": "«swordfish»", "name": "AWS_SECRET_ACCESS_KEY"}"#,
        "Name=DbPassword,Value=«swordfish» next",
        "password:\n  «swordfish»\nsecret:\r\n\t'«sword fish»'\nuser: ana",
        "+ curl -sb '«a=1; b=2»' --cookie «c=3» --oauth2-bearer «swordfish» https://h",
        "sh -c '/bin/mongosh -u ana -p «swordfish»' && echo 'done'",
        "sqlcmd -Q 'select 1; go' \\\n  -P \"«sword fish»\"; mkdir -P x",
        "http -a ana:«swordfish» h; xh --auth=«hunter22» h",
        "sshpass -p «swordfish» ssh -p 22 h",
        "aws --profile p configure set aws_secret_access_key «swordfish»",
        "npm config set //h/:_authToken «swordfish»",
    ];
    check(&masker(TextKind::Output, &[]), &cases);
}

#[test]
fn ordinary_output_is_left_alone() {
    let cases = [
        "test auth::token::parses_v2 ... ok",
        "--- PASS: TestSha256 (0.00s)",
        "src/token.rs:12:5: unexpected token: identifier",
        "password: must be longer",
        "let password = read_password(2);",
        "assert password == other",
        r#"{"max_tokens": 100000, "token_type": "bearer", "password": null, "key": "user1"}"#,
        "PWD=/home/ana API_TOKEN=$TOKEN PASSWORD=${PASSWORD}",
        "docker run -u 1000:1000 app",
        "docker run --name mongo -p 27017:27017 mongo && mkdir -p build",
        "mysql -p app; curl -b cookies.txt -u ana h; mongosh -p $PASSWORD",
        "aws configure set region eu-west-1",
        "http://localhost:5173/@vite/client http://h.org:4873/v2/react@19",
        r#"Allow-Headers: Authorization, Content-Type ["password", "email"]"#,
        r#"{"Authorization": "Bearer $TOKEN"} password: can't be blank"#,
        "secret:\n  name: app\nPassword:\nwrong",
        "password: Option<String>\nhttp://h:80/a@b",
        "GET http://localhost:3000?email=ana@example.com",
        &format!("expected {} on line 1\n3 tests failed", key_line("BEGIN")),
    ];
    check(&masker(TextKind::Output, &[]), &cases);
}

#[test]
fn prose_about_secrets_is_left_alone() {
    let [begin, end] = ["BEGIN", "END"].map(key_line);
    let cases = [
        "task-management-system-overview-document",
        "ssh://git@host:22/x and http://h:80/a@b",
        "Open http://localhost:3000?email=ana@example.com",
        "Use postgres://postgres:postgres@localhost/app or https://user:<token>@host",
        "Bearer tokens expire; send Authorization: Bearer your-access-token-goes-here",
        "Authorization: Basic authentication is off",
        "Set API_TOKEN=$TOKEN, POSTGRES_PASSWORD=postgres and --token=required",
        "Reset password: e-mail never arrives. Token: OAuth2 only. Secret: `rotate_v2()`",
        "Hash the password: argon2id, secret: PBKDF2WithHmacSHA256 or secret=chacha20poly1305",
        "private_key: ed25519, private_key: secp256r1, api_key: X25519MLKEM768, token=base64url",
        "Reset password: Win10x64/Edge fails. New password: 2FA-users wait. secret: k8s-s3-db2",
        r#"Drop the secret: a1b2c3d4 added it, with {"client_secret": "oauth2"}"#,
        "Send Authorization: Basic base64-encoded, from sk-admin-panel-v2-redesign-for-mobile",
        "Keys look like ghp_xxxxxxxxxxxxxxxxxxxxxxxx or xoxb-your-bot-token",
        "Branch sk-admin-panel-redesign-for-mobile, cache_key=3f786850e387550fdab836ed",
        &format!("Rejects files that begin with {begin} (PKCS1). Plan: 1. convert; 2. test"),
        &format!("Everything from {begin} to {end} is one value"),
        &format!("{begin}\n...\n{end}"),
    ];
    check(&masker(TextKind::Prose, &[]), &cases);
}

#[test]
fn a_variables_value_is_masked_in_prose_only_if_it_looks_secret() {
    let key = format!("{}\n{}", key_line("BEGIN"), "aB3".repeat(9));
    let variables = [
        ("POSTGRES_PASSWORD", "postgres"),
        ("JWT_SECRET", "dev-secret"),
        ("MINIO_SECRET_KEY", "MinioAdmin"),
        ("SESSION_KEY", "86400000"),
        ("GOOGLE_CREDENTIALS", "/etc/google/account.json"),
        ("DB_PASS", "hunter22"),
        ("GH_TOKEN", "qWeRtYuIoP"),
        ("PASSPHRASE", "correct horse battery"),
        ("DEPLOY_KEY", &key),
    ];
    let cases = [
        "Upgrade postgres, drop dev-secret and MinioAdmin, wait 86400000 ms",
        "Read /etc/google/account.json",
        "Try «hunter22», «qWeRtYuIoP» or «correct horse battery»",
        &format!("{} is the header, and «{}» a line", key_line("BEGIN"), "aB3".repeat(9)),
    ];
    check(&masker(TextKind::Prose, &variables), &cases);
    check(&masker(TextKind::Output, &variables), &["logging in with «postgres»"]);
}

#[test]
fn nearly_every_random_key_is_masked_in_prose() {
    let masker = masker(TextKind::Prose, &[]);
    let mut random = fastrand::Rng::with_seed(1);
    for (length, fewest) in [(12, 700), (20, 950), (32, 980)] {
        let mut key = || (0..length).map(|_| random.alphanumeric()).collect::<String>();
        let texts = (0..1000).map(|_| format!("password: {}", key()));
        let masked = texts.filter(|text| masker.mask_str(text) != *text).count();
        assert!(masked >= fewest, "{masked} of 1000 keys of {length} characters");
    }
}

#[test]
fn variables_count_by_their_names() {
    let secret = "GH_TOKEN db_password PGPASSWORD AWS_SECRET_ACCESS_KEY API_TOKENS MYSQL_PWD \
        SENTRY_DSN GITHUB_PAT NPM_CONFIG__AUTH OPENAI_KEY";
    for name in secret.split(' ') {
        assert!(is_secret_variable(name, "abcdef"), "{name}");
    }
    let other = "PWD PATH SSH_AUTH_SOCK GIT_AUTHOR_NAME TOKEN_FILE KEYBOARD GIT_CONFIG_KEY_0 \
        AUTH_PROVIDER CSRF_COOKIE_DOMAIN TOKENIZERS_PARALLELISM";
    for name in other.split(' ') {
        assert!(!is_secret_variable(name, "abcdef"), "{name}");
    }
}

#[test]
fn a_secret_across_a_cut_leaves_no_half() {
    let masker = masker(TextKind::Output, &[("TOKEN", "hunter22")]);
    assert_eq!(masker.mask_part(b"a hunter22 b", 0..5).unwrap(), b"a [redacted]");
    assert_eq!(masker.mask_part(b"a hunter22 b", 5..12).unwrap(), b"[redacted] b");
}

#[test]
fn arguments_are_masked_by_what_comes_before_them() {
    for (line, expected) in [
        ("curl|-u|ana:sword fish|https://h", "curl|-u|ana:[redacted]|https://h"),
        ("curl|-H|X-Api-Key: swordfish|https://h", "curl|-H|X-Api-Key: [redacted]|https://h"),
        ("curl|-d|{\"password\":\"a b c\"}", "curl|-d|{\"password\":\"[redacted]\"}"),
        (
            "app|--db-password|a b|--token=a b|c",
            "app|--db-password|[redacted]|--token=[redacted]|c",
        ),
        ("psql|--no-password|app|--password|--quiet", "psql|--no-password|app|--password|--quiet"),
        ("sqlcmd|-Q|select 1;|-P|a b|-b", "sqlcmd|-Q|select 1;|-P|[redacted]|-b"),
        ("sudo|/bin/curl|-b|a=1; b=2|h", "sudo|/bin/curl|-b|[redacted]|h"),
        ("app|Server=x;Password=a b|--fast", "app|Server=x;Password=[redacted]|--fast"),
        ("curl|-H|Authorization: swordfish|h", "curl|-H|Authorization: [redacted]|h"),
        ("sh|-c|mongosh -p 'a b' app", "sh|-c|mongosh -p '[redacted]' app"),
        ("docker|run|-u|1000:1000|app", "docker|run|-u|1000:1000|app"),
    ] {
        let arguments: Vec<_> = line.split('|').map(String::from).collect();
        let mut masked = Masked::new();
        let replaced = mask_arguments(&masker(TextKind::Output, &[]), &arguments, &mut masked);
        assert_eq!(replaced.join("|"), expected);
        assert_eq!(masked.is_empty(), line == expected);
    }
}

#[test]
fn labels_and_globs_are_never_masked_but_can_be_redacted() {
    let events = [
        json!({"kind": "create", "labels": ["hunter22"], "scope": ["hunter22/**"]}),
        json!({"kind": "edit-list", "list": "labels", "add": ["hunter22"]}),
        json!({"kind": "edit-list", "list": "scope", "remove": ["hunter22"]}),
        json!({"kind": "waive", "path": "hunter22/**"}),
    ];
    for mut event in events {
        let prose = masker(TextKind::Prose, &[("TOKEN", "hunter22")]);
        assert!(prose.mask_event(&mut event).is_empty());
        Masker::only([b"hunter22".to_vec()]).mask_event(&mut event);
        assert!(!event.to_string().contains("hunter22"), "{event}");
    }
}
