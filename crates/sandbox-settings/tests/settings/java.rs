//! Maven's and Gradle's settings.

use sandbox_settings::{gradle, maven};

const SETTINGS: &str = r#"<?xml version="1.0"?>
<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
  <!-- old password: fake-secret -->
  <localRepository>/elsewhere</localRepository>
  <proxies><proxy><password>fake-secret</password></proxy></proxies>
  <servers><server><id>m</id><username>me</username><password>fake&amp;<![CDATA[secret]]></password></server></servers>
  <mirrors>
    <mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://me:fake-secret@mirror.test/m2</url></mirror>
    <mirror><id>no</id><url>http://0.0.0.0/</url><blocked>true</blocked></mirror>
  </mirrors>
  <profiles><profile>
    <properties><stage>a&lt;b</stage><sonar.login>fake-secret</sonar.login><signingKey>fake-secret</signingKey></properties>
    <repositories><repository><id>r</id><url>https://own.test/</url></repository></repositories>
  </profile></profiles>
</settings>"#;

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

#[test]
fn mavens_registries_and_logins_are_read() {
    let settings = maven::read(SETTINGS.as_bytes()).unwrap();
    assert_eq!(settings.mirrors.len(), 1);
    assert_eq!(settings.repositories[0].url, "https://own.test/");
    assert_eq!(settings.servers[0].password.as_deref(), Some("fake&secret"));
}

#[test]
fn mavens_copy_has_the_registries_and_no_secret() {
    let copy = text(maven::allowed_settings(SETTINGS.as_bytes()).unwrap());
    for kept in [
        "https://mirror.test/m2",
        "https://own.test/",
        "<blocked>true",
        "<stage>a&lt;b",
    ] {
        assert!(copy.contains(kept), "{kept}: {copy}");
    }
    assert!(
        !copy.contains("secret") && !copy.contains("elsewhere"),
        "{copy}"
    );
}

#[test]
fn broken_xml_is_refused_without_quoting_it() {
    let deep = "<a>".repeat(100_000);
    for broken in ["<settings>\n<a></fake-secret>", "<settings><a>", "", &deep] {
        let cause = maven::allowed_settings(broken.as_bytes())
            .unwrap_err()
            .to_string();
        assert!(
            cause.starts_with("line ") && !cause.contains("secret"),
            "{cause}"
        );
    }
}

#[test]
fn gradles_properties_lose_secrets_and_proxies() {
    let properties = "# fake-secret\n\
        org.gradle.jvmargs=-Xmx2g \\\n  -Dhttps.proxyHost=corp -Ddb.password=fake-secret\n\
        systemProp.https.proxyHost=corp\n\
        repo : https\\://me\\:fake-secret@own.test/m2\n\
        gpr.key fake-secret\n\
        signingKey=first\\\n  fake-secret\n\
        systemProp.javax.net.ssl.trustStorePassword=changeit\n";
    let expected = "org.gradle.jvmargs=-Xmx2g\nrepo=https://own.test/m2\ngpr.key=\nsigningKey=\n\
        systemProp.javax.net.ssl.trustStorePassword=changeit\n";
    assert_eq!(
        text(gradle::allowed_properties(properties.as_bytes())),
        expected
    );
}

#[test]
fn an_init_script_loses_only_its_secrets() {
    for (script, expected) in [
        (
            "url 'https://me:fake@own.test/m2' // it's fake",
            "url 'https://own.test/m2' ",
        ),
        (
            "password =\n  \"fake\"\nname = \"own\"",
            "password =\n  \"REDACTED\"\nname = \"own\"",
        ),
        (
            "password = System.getenv('PW') ?: 'fake'",
            "password = System.getenv('PW') ?: 'REDACTED'",
        ),
        (
            "value = \"Bearer fake\" /* fake */",
            "value = \"REDACTED\" ",
        ),
        (
            "def repoToken = '''a\nb'''",
            "def repoToken = '''REDACTED'''",
        ),
    ] {
        assert_eq!(
            text(gradle::script_without_secrets(script.as_bytes())),
            expected
        );
    }
}
