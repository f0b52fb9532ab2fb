use serde_json::json;

use super::*;

const GENERATED: &str = concat!("q7Zp2Lx9", "Vb4Nw8Rt", "3Ky6Hd1M");

/// Each secret is written `«kind|secret»`, and `@@` stands for a generated value.
const SECRETS: &[&str] = &[
    "DB_PASSWORD=«password|p@ss&w0rd» make run",
    "export PGPASSWORD='«password|two words»'; psql",
    "one\nMYSQL_PWD=«password|123456»\ntwo",
    "AWS_SECRET_ACCESS_KEY=«secret|@@/@@»",
    "aws_secret_access_key = «secret|@@»",
    "KEY=«secret|@@»",
    "HEROKU_API_KEY=«secret|123e4567-e89b-12d3-a456-426614174000»",
    "//registry.example/:_authToken=«token|@@»",
    r#"{"password": "«password|hun\"ter»", "user": "ann"}"#,
    r#"{"clientSecret":"«secret|plain»"}"#,
    r#"{"password": "«password|cut0ff»"#,
    "env['API_KEY'] = '«secret|abc»'",
    "token := \"«token|@@»\"",
    "'password' => '«password|pässword»',",
    "db:\n  password: «password|postgres»\n  port: 5432",
    "Server=db;Password=«password|hunter2»;Port=1",
    "GET /v1?access_token=«token|abc123def»&page=2",
    "postgres://ann:«password|p@ss:w#rd»@db.example:5432/app",
    "aws configure set aws_secret_access_key «secret|@@/@@»",
    "npm config set //registry.example/:_authToken «token|@@»",
    "my api token \"«token|@@»\" fails",
    "psql -c \"ALTER USER app WITH PASSWORD '«password|hunter2»'\"",
    "CREATE USER app IDENTIFIED BY '«password|hunter2»';",
    "gh secret set DEPLOY --body «password|hunter2»",
    "redis://:«password|hunter2»@cache",
    "deploy --password «password|hunter» --verbose",
    "deploy --api-key=«secret|abc» --token \"«token|@@»\"",
    "curl -s -u ann:«password|hunter2» https://example.com",
    "curl --user 'ann:«password|two words»' example.com",
    "mysql -u root -p«password|hunter2» app",
    "sshpass -p «password|hunter2» ssh -p 22 host",
    "docker login -u ann -p «password|hunter2»",
    "curl -H 'Authorization: Bearer «authorization|@@»' example.com",
    r#"{"authorization": "Basic «authorization|YTpi»"}"#,
    "Proxy-Authorization: «authorization|@@»\r\nHost: a",
    "X-Api-Key: «secret|@@»\nAccept: */*",
    "curl -H X-Api-Key:«secret|@@» example.com",
    r#"set("Authorization", "Bearer «authorization|@@»")"#,
    "Cookie: «cookie|sid=abc; theme=dark»\nHost: a",
];

const ORDINARY: &[&str] = &[
    "let token = next_token();",
    "let secret = config.secret.clone();",
    "struct Login { password: String, token: Option<u32>, secret: [u8; 32], api_key: &'a str }",
    "password: String",
    "def load(password=None):\ndef save(password: bytes):\nToken: '#f8f8f2'",
    "def login(password: str, token=None): connect(password=password, api_key=key)",
    "self.password = password\nif password == other: pass",
    "input(\"Password: \")\nprint(\"token: \" + token + \"!\")",
    "use token::Token2; Token => 1,",
    "API_KEY=$API_KEY TOKEN=\"${TOKEN}\" PASSWORD=$(cat file) SECRET= make",
    "token: ${{ secrets.GITHUB_TOKEN }}\nid-token: write\nsecret: true",
    "the password requirements; a token implementation_v2; the secret src/v2/secret_store.rs",
    "print('Enter password ' + name + ' now'); log('password ', user, 'x')",
    "fix token 3f2a91c07be4d5a6f8190c2b3d4e5f60718293a4, key q7Zp2Lx9Vb4Nw8Rt",
    "grep -rn password 'src/auth'; rows are identified by 'user_id'; print('with password '+str(n)+' times')",
    "gh secret set A < file; gh pr create --body 'Fixes the login'",
    "max_tokens=4096 MAX_TOKEN=4096 PWD=/home/ann",
    "fix the token refresh in task-runner; the password: it is never logged",
    "use the --password flag, or --token TOKEN, or --password-stdin",
    r#"{"key": "name", "token": "identifier", "password": "Enter your password"}"#,
    "commit 3f2a91c07be4d5a6f8190c2b3d4e5f60718293a4 key=3f2a91c07be4d5a6f8190c2b3d4e5f60718293a4",
    "cache_key: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "key = \"123e4567-e89b-12d3-a456-426614174000\"",
    "PRIVATE_KEY=/home/ann/.ssh/id_ed25519 src/token:12:x cat: /etc/passwd: denied",
    "http://localhost:3000/@scope/a ssh://git@host:22/a https://ann:$PASSWORD@host",
    "docker run -u 1000:1000 -p 80:80 image; mkdir -p out; find /var/lib/mysql -print",
    "Authorization: Bearer $TOKEN, authorization: required, cookie: Cookie",
    "npm_config_registry hf_hub_download sk-learn-compatible-estimators",
    "test result: 12 passed; pass: 12, all-pass: 3",
];

fn assert_redacts(text: &str, expected: &str) {
    let escape = |text: &str| json!(text).to_string();
    assert_eq!(redact(text), expected);
    assert_eq!(redact(expected), expected);
    assert_eq!(redact(&escape(text)), escape(expected));
    assert_eq!(redact(&escape(&escape(text))), escape(&escape(expected)));
}

/// Returns a case's text, and what it should become.
fn expand(case: &str) -> (String, String) {
    let (mut text, mut expected) = (String::new(), String::new());
    for (index, piece) in case.replace("@@", GENERATED).split(['«', '»']).enumerate() {
        if let Some((kind, secret)) = piece.split_once('|').filter(|_| index % 2 == 1) {
            text += secret;
            expected += &format!("[redacted:{kind}]");
        } else {
            text += piece;
            expected += piece;
        }
    }
    (text, expected)
}

fn private_key_cases() -> Vec<String> {
    let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} RSA PRIVATE {}-----", "KEY"));
    let line = "@@+@@/q7Zp2Lx9Vb4Nw8";
    vec![
        format!("before\n«private-key|{begin}\n{line}\n{line}\nab==\n{end}»\nafter"),
        format!("«private-key|{begin}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n\n{line}\n{end}»"),
        format!("before\n«private-key|{begin}\n{line}\nq7Zp2L»\n(output cut)"),
        format!("(output cut)\n«private-key|Lx9Vb4\n{line}\nab==\n{end}»\nafter"),
        format!("1\t«private-key|{begin}\n     2\t{line}\n     3\t{line}\n     4\t{end}»"),
        format!("text.starts_with(\"{begin}\") && text.ends_with(\"{end}\")"),
        format!("-----BEGIN CERTIFICATE-----\n{line}\n-----END CERTIFICATE-----"),
        format!("PRIVATE_KEY=\"«private-key|{begin}\n{line}\n{end}»\""),
        format!("PRIVATE_KEY=«private-key|{begin}\n{line}\n{end}»"),
    ]
}

#[test]
fn secrets_are_replaced_in_plain_and_escaped_text() {
    for case in SECRETS.iter().map(|&case| case.to_owned()).chain(private_key_cases()) {
        let (text, expected) = expand(&case);
        assert_redacts(&text, &expected);
    }
}

#[test]
fn ordinary_text_is_borrowed_unchanged() {
    for text in ORDINARY {
        assert_redacts(text, text);
        assert!(matches!(redact(text), Cow::Borrowed(_)));
    }
}

#[test]
fn json_values_are_redacted_and_keys_are_kept() {
    let mut value = json!({
        "PASSWORD=key": [1, null, {"command": "PASSWORD=hunter2 make"}],
        "password": "hunter2",
        "Authorization": "Bearer abc123",
        "key": "name",
    });
    let expected = json!({
        "PASSWORD=key": [1, null, {"command": "PASSWORD=[redacted:password] make"}],
        "password": "[redacted:password]",
        "Authorization": "Bearer [redacted:authorization]",
        "key": "name",
    });
    for _ in 0..2 {
        redact_json(&mut value);
        assert_eq!(value, expected);
    }
}

#[test]
fn spliced_text_is_redacted_once_and_for_all() {
    let cases = SECRETS.iter().chain(ORDINARY).map(|&case| case.to_owned()).chain(private_key_cases());
    let mut sources: Vec<String> = cases.flat_map(|case| <[String; 2]>::from(expand(&case))).collect();
    sources.extend([format!("ghp_{GENERATED}"), "é\\…\"'".to_owned()]);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut text = String::new();
        for _ in 0..4 {
            let source = &sources[random.usize(..sources.len())];
            text.extend(source.chars().skip(random.usize(..source.len()) / 2).take(random.usize(..200)));
        }
        let once = redact(&text);
        assert_eq!(redact(&once), once, "from {text:?}");
    }
}
