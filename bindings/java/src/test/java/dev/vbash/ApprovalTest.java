package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.assertFails;
import static dev.vbash.Checks.warningsOf;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class ApprovalTest {
    private final List<String> asked = new CopyOnWriteArrayList<>();
    private final AtomicInteger requests = new AtomicInteger();
    private HttpServer server;
    private String address;
    private String script;

    @BeforeEach
    void serve() throws IOException {
        server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", exchange -> {
            requests.incrementAndGet();
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        server.start();
        address = "127.0.0.1:" + server.getAddress().getPort();
        script = "curl -sS http://" + address;
    }

    @AfterEach
    void stop() {
        server.stop(0);
    }

    private boolean approveTheSecond(String host, int port) {
        asked.add(host + ":" + port);
        return asked.size() > 1;
    }

    @Test
    void aRefusalIsAskedAgainAndAnApprovalHolds() {
        List<Action> actions = new CopyOnWriteArrayList<>();
        Bash.Builder builder = Bash.builder().onEvent(event -> actions.add(event.action()));
        try (Bash bash = builder.approveHosts(this::approveTheSecond, address).build()) {
            assertEquals(address, bash.exec(script).denials().get(0).subject());
            assertEquals(0, requests.get());
            bash.execOrThrow(script);
            bash.execOrThrow(script);
        }
        assertEquals(List.of(address, address), asked);
        assertEquals(2, requests.get());
        assertTrue(actions.contains(new Action.ApprovalAsked("127.0.0.1", server.getAddress().getPort())));
    }

    @Test
    void withoutPatternsItIsAskedAboutEveryHost() {
        HostApprover refuse = (host, port) -> !asked.add(host + ":" + port);
        try (Bash bash = Bash.builder().approveHosts(refuse).build()) {
            bash.exec("curl https://docs.test; " + script);
        }
        try (Bash bash = Bash.builder().approveHosts(refuse, "*.other.test").build()) {
            bash.exec("curl https://docs.test; curl https://a.other.test");
        }
        assertEquals(List.of("docs.test:443", address, "a.other.test:443"), asked);
        assertFails(3, "needs the hosts to ask about", () -> Bash.builder().approveHosts(refuse).buildForTenant("{}"));
    }

    @Test
    void aTenantCannotGrantItselfWhatNeedsApproval() {
        String greedy = "{\"allow-net-out\": [\"" + address + "\"]}";
        Bash.Builder builder = Bash.builder().approveHosts((host, port) -> true, address);
        assertFails(3, "allow-net-out", () -> builder.buildForTenant(greedy));
        try (Bash bash = builder.buildForTenant("{}")) {
            bash.execOrThrow(script);
        }
        builder.allowNetwork(address).buildForTenant(greedy).close();
    }

    @Test
    void anApproverThatThrowsOrReentersRefuses() {
        AtomicReference<Bash> self = new AtomicReference<>();
        HostApprover reentering = (host, port) -> self.get().exec("true").exitCode() == 0;
        try (Bash bash = Bash.builder().approveHosts(reentering, address).build()) {
            self.set(bash);
            List<String> warnings = warningsOf(() -> assertNotEquals(0, bash.exec(script).exitCode()));
            assertContains(warnings.get(0), address + " is refused: a callback cannot use a sandbox");
        }
        assertEquals(0, requests.get());
    }
}
