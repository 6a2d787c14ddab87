use crate::linux::machine::{Finish, Machine, text};
use crate::linux::network::behind;
use crate::linux::server::Server;

const GRANT: &str = "--allow-net-out=registry.test";

const FETCH: &str = r#"
public class Fetch {
    public static void main(String[] words) throws Exception {
        System.out.println(System.getProperty("user.home").equals(System.getenv("HOME")));
        var address = java.net.URI.create("http://registry.test/");
        System.out.write(address.toURL().openStream().readAllBytes());
        System.out.flush();
    }
}"#;

fn java_has_the_private_home_and_the_proxy(machine: &Machine) {
    let registry = Server::start();
    machine.write("Fetch.java", FETCH);
    let mut command = machine.run(&[GRANT, "java", "Fetch.java"]);
    let ran = behind(&registry, &mut command).finish().gave("true\nhello");
    assert_eq!(
        ran.stderr.contains("Picked up"),
        !machine.setup.has_namespaces,
        "{ran:?}"
    );
}
on!(java_has_the_private_home_and_the_proxy: landlock_as_user, fallback; needs = [system("javac")]);

fn maven_uses_the_users_mirror_and_options(machine: &Machine) {
    let registry = Server::start();
    let parent = "<groupId>t</groupId><artifactId>parent</artifactId><version>1</version>";
    let start = "<project><modelVersion>4.0.0</modelVersion>";
    registry.serve(
        "/m2/t/parent/1/parent-1.pom",
        format!("{start}{parent}<packaging>pom</packaging></project>"),
    );
    machine.write(
        "pom.xml",
        &format!("{start}<parent>{parent}</parent><artifactId>a</artifactId><name>${{mine}}-${{stage}}</name></project>"),
    );
    machine.write(
        "../.m2/settings.xml",
        "<settings>
           <servers><server><id>m</id><username>me</username><password>fake-secret</password></server></servers>
           <mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>http://registry.test/m2</url></mirror></mirrors>
           <profiles><profile><id>p</id><properties><stage>dev</stage></properties></profile></profiles>
           <activeProfiles><activeProfile>p</activeProfile></activeProfiles>
         </settings>",
    );
    let script =
        "mvn -B validate && ! grep fake-secret ~/.m2/settings.xml && ! env | grep fake-secret";
    let mut command = machine.run(&[GRANT, "-c", script]);
    command.env(
        "MAVEN_OPTS",
        "-Dmine=kept -Dhttp.proxyPassword=fake-secret -Dhttp.nonProxyHosts=*.test",
    );
    let ran = behind(&registry, &mut command).finish().succeeded();
    assert!(ran.stdout.contains("Building kept-dev"), "{ran:?}");
}
on!(maven_uses_the_users_mirror_and_options: landlock_as_user, fallback; needs = [system("mvn")]);

fn gradles_settings_follow_the_users(machine: &Machine) {
    let store = machine.write("../certificates/company.jks", "store\n");
    let properties = format!("systemProp.javax.net.ssl.trustStore={}\n", text(&store));
    machine.write(
        "../.gradle/gradle.properties",
        &format!("{properties}repoPassword=fake-secret\n"),
    );
    let script = machine.write(
        "../.gradle/init.d/mirror.gradle",
        "password 'fake-secret'\n",
    );
    let shown = format!(
        "cat {} ~/.gradle/gradle.properties; cat ~/.gradle/init.d/*",
        text(&store)
    );
    machine.script(&[], &shown).gave(&format!(
        "store\n{properties}repoPassword=\npassword 'REDACTED'\n"
    ));

    std::fs::remove_file(script).unwrap();
    machine.script(&[], "ls ~/.gradle/init.d").gave("");
}
on!(gradles_settings_follow_the_users: landlock_as_user; needs = [system("java")]);
