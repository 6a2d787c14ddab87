package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.need;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One config gives the same result through the command, its MCP server and this SDK. */
class FrontEndsTest {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String CLI = System.getProperty("sandbox.cli", "");
    private static final String CONFIG = """
            workspace = "project:ro"
            allow-net-out = ["allowed.test"]
            max-commands = 100
            env = { GREETING = "grüß" }
            files = { "/tmp/first" = "dich " }
            """;

    @TempDir
    Path top;

    private Path config;

    @BeforeEach
    void writeTheConfig() throws IOException {
        need(Files.isRegularFile(Path.of(CLI)), "the sandbox command at " + CLI);
        Files.writeString(Files.createDirectory(top.resolve("project")).resolve("note"), "host\n");
        config = Files.writeString(top.resolve("policy.toml"), CONFIG);
    }

    @Test
    void theFieldsAndTheDenialAreTheSame() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            String host = "127.0.0.1:" + server.getLocalPort();
            String script = "echo $GREETING $(cat /tmp/first note); echo oops >&2; curl 2> /dev/null " + host;
            JsonNode expected = JSON.readTree("""
                    {"stdout": "grüß dich host\\n", "stderr": "oops\\n", "exit_code": 7, "termination": "exited",
                     "stdout_truncated": false, "stderr_truncated": false,
                     "denials": [{"kind": "network", "host": "127.0.0.1", "port": %d,
                                  "remedy": {"action": "allow", "key": "allow-net-out", "value": "%s"}}]}
                    """.formatted(server.getLocalPort(), host));
            assertEquals(List.of(expected, expected, expected), fromEach(script));

            // The data is the same, and each words the remedy for its own users.
            assertContains(fromMcp(script).at("/content/0/text").asText(), "--allow-net-out=" + host);
            try (Bash bash = open()) {
                String message = "blocked a connection to %s; allow it with Builder.allowNetwork(\"%1$s\")";
                assertEquals(List.of(new Denial("network", host, message.formatted(host))), bash.exec(script).denials());
            }
        }
    }

    @Test
    void aLimitIsTheSame() throws Exception {
        JsonNode expected = JSON.readTree("""
                {"stdout": "early\\n", "stderr": "", "exit_code": 137, "termination": "limit", "limit": "command",
                 "stdout_truncated": false, "stderr_truncated": false, "denials": []}
                """);
        assertEquals(List.of(expected, expected, expected), fromEach("echo early; while :; do :; done"));
    }

    @Test
    void aModelGetsTheSameShortenedOutput() throws Exception {
        JsonNode result = withoutDuration(fromJava("seq 100000"));
        assertEquals(withoutDuration(fromMcp("seq 100000").get("structuredContent")), result);
        assertContains(result.get("stdout").asText(), "bytes omitted");
        assertEquals(588_895, result.at("/output_files/0/bytes").asInt());
    }

    private List<JsonNode> fromEach(String script) throws Exception {
        return List.of(
                withoutDuration(fromCli(script)),
                withoutDuration(fromMcp(script).get("structuredContent")),
                withoutDuration(fromJava(script)));
    }

    private static JsonNode withoutDuration(JsonNode result) {
        assertTrue(((ObjectNode) result).remove("duration_ms").isIntegralNumber());
        return result;
    }

    private JsonNode fromCli(String script) throws IOException, InterruptedException {
        Path file = Files.writeString(top.resolve("script.sh"), script);
        Process cli = new ProcessBuilder(CLI, "run", "--json", "--policy", config.toString(), "--file", file.toString())
                .start();
        JsonNode result = JSON.readTree(cli.getInputStream().readAllBytes());
        assertEquals(result.get("exit_code").asInt(), cli.waitFor());
        return result;
    }

    private JsonNode fromMcp(String script) throws IOException, InterruptedException {
        Process server = new ProcessBuilder(CLI, "mcp", "--policy", config.toString()).start();
        try (Writer requests = server.outputWriter(UTF_8)) {
            BufferedReader replies = server.inputReader(UTF_8);
            Object client = Map.of("name", "test", "version", "0");
            Object hello = Map.of("protocolVersion", "2025-06-18", "capabilities", Map.of(), "clientInfo", client);
            send(requests, Map.of("jsonrpc", "2.0", "id", 1, "method", "initialize", "params", hello));
            assertContains(replies.readLine(), "serverInfo");
            send(requests, Map.of("jsonrpc", "2.0", "method", "notifications/initialized"));

            Object call = Map.of("name", "bash", "arguments", Map.of("command", script));
            send(requests, Map.of("jsonrpc", "2.0", "id", 2, "method", "tools/call", "params", call));
            return JSON.readTree(replies.readLine()).get("result");
        } finally {
            server.waitFor();
        }
    }

    private static void send(Writer requests, Object message) throws IOException {
        requests.write(JSON.writeValueAsString(message) + "\n");
        requests.flush();
    }

    private JsonNode fromJava(String script) throws IOException {
        try (Bash bash = open()) {
            return JSON.readTree(BashTool.of(bash).call(JSON.writeValueAsString(Map.of("command", script))));
        }
    }

    private Bash open() {
        return Bash.builder().allowMountsUnder(top).policyFile(config).build();
    }
}
