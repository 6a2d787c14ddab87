package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.assertFails;
import static dev.vbash.Checks.needLinuxBackends;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tenants' settings, sessions, warnings and the host's programs. */
class ConfigTest {
    @TempDir
    Path top;

    @Test
    void aTenantMayAskForLessThanTheBuilderAndNotForMore() {
        Bash.Builder own = Bash.builder().allowNetwork("a.test", "b.test").timeoutMs(5000);
        try (Bash bash = own.buildForTenant("{\"allow-net-out\": [\"a.test\"], \"timeout\": 2}")) {
            assertContains(bash.explain(), "network: only a.test\n");
            assertContains(bash.explain(), "limits: time 2s");
            assertContains(bash.explain("b.test"), "allow it with Builder.allowNetwork(\"b.test:443\")");
        }
        assertFails(3, "`allow-env` is not permitted", () -> own.buildForTenant("{\"allow-env\": true}"));
        assertFails(3, "permit it with Builder.timeout", () -> own.buildForTenant("{\"timeout\": 6}"));
        assertFails(3, "`backend`", () -> own.buildForTenant("{\"backend\": \"landlock\"}"));
        assertFails(1, "allowTenantMountsUnder", () -> own.buildForTenant("{\"workspace\": \".\"}"));
        assertFails(3, "unknown field `timeuot`", () -> own.buildForTenant("{\"timeuot\": 1}"));
    }

    @Test
    void aTenantCannotWidenAMountAndLeavesNothingInTheBuilder() {
        Bash.Builder own = Bash.builder().allowMountsUnder(top).workspace(top, MountMode.OVERLAY);
        String path = top.toString().replace('\\', '/');
        String writable = "{\"workspace\": \"" + path + ":rw\", \"env\": {\"WHO\": \"tenant\"}}";
        own.buildForTenant("{}").close();
        assertFails(1, "`workspace` is not permitted", () -> own.buildForTenant(writable));
        assertFails(3, "", () -> own.buildForTenant("{"));

        try (Bash bash = own.allowTenantMountsUnder(top, MountMode.READ_WRITE).buildForTenant(writable)) {
            bash.execOrThrow("touch $WHO");
        }
        assertTrue(Files.exists(top.resolve("tenant")));
        try (Bash bash = own.build()) {
            assertEquals("\n", bash.exec("echo $WHO").stdout());
        }
    }

    @Test
    void policyFilesAddUpAndAPrefixMustExist() throws IOException {
        Path first = Files.writeString(top.resolve("first.toml"), "timeout = 7");
        Path second = Files.writeString(top.resolve("second.toml"), "max-processes = 9");
        try (Bash bash = Bash.builder().policyFile(first).policyFile(second).build()) {
            assertContains(bash.explain(), "time 7s");
            assertContains(bash.explain(), "processes 9");
        }
        assertFails(3, "mount prefix", () -> Bash.builder().allowMountsUnder(top.resolve("missing")).build());
    }

    @Test
    void aSessionOutlastsItsSandbox() {
        Bash.Builder builder = Bash.builder().session(top);
        try (Bash bash = builder.build()) {
            bash.exec("x=kept");
            bash.writeFile("note", "written");
        }
        try (Bash bash = builder.build()) {
            assertEquals("kept\nwritten", bash.exec("echo $x; cat note").stdout());
        }
    }

    @Test
    void warningsGoToTheLog() throws IOException {
        Path file = Files.writeString(top.resolve("policy.toml"), "allow-net-out = true");
        List<String> warnings = Checks.warningsOf(() -> {
            Bash.builder().policyFile(file).build().close();
            Bash.builder().policyFile(file).allowNetwork("a.test").build().close();
        });
        assertEquals(List.of("the network is unrestricted; to name the hosts, call Builder.allowNetwork"), warnings);
    }

    @Test
    void aHostCommandWorksOnTheShellsOverlay() throws IOException {
        needLinuxBackends();
        Bash.Builder builder = Bash.builder().allowMountsUnder(top).workspace(top, MountMode.OVERLAY);
        String script = "echo virtual > in; dash -c 'cat in > out'; cat out";
        try (Bash without = builder.build();
                Bash bash = builder.hostCommand("dash").build()) {
            assertContains(without.exec(script).stderr(), "dash: command not found");
            assertEquals("virtual\n", bash.execOrThrow(script).stdout());
            assertEquals(2, bash.changes().list().size());
        }
        assertFalse(Files.exists(top.resolve("out")));
    }

    @Test
    void theLinuxBackendsRunRealProgramsWithinLimits() {
        needLinuxBackends();
        for (Backend backend : List.of(Backend.BWRAP, Backend.LANDLOCK)) {
            try (Bash bash = Bash.builder().backend(backend).maxStreamedBytes(1000).build()) {
                bash.exec("x=kept");
                assertEquals("kept\n", bash.execOrThrow("test -e /proc/self/exe && echo $x").stdout());
                assertFails(4, "raise it with Builder.maxStreamedBytes", () -> bash.exec("yes"));
                assertFails(6, "cannot be forked", bash::fork);
            }
        }
    }
}
