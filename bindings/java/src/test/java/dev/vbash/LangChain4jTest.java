package dev.vbash;

import static dev.vbash.Checks.assertContains;

import dev.langchain4j.agent.tool.ToolExecutionRequest;
import dev.langchain4j.agent.tool.ToolSpecification;
import dev.langchain4j.data.message.AiMessage;
import dev.langchain4j.data.message.ChatMessage;
import dev.langchain4j.data.message.ToolExecutionResultMessage;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.request.json.JsonObjectSchema;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.tool.ToolExecutor;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** An example: a LangChain4j agent with a shell. */
class LangChain4jTest {
    interface Assistant {
        String chat(String question);
    }

    static Assistant withShell(ChatModel model, BashTool tool) {
        ToolSpecification specification = ToolSpecification.builder()
                .name(tool.name())
                .description(tool.description())
                .parameters(JsonObjectSchema.builder().addStringProperty("command").required("command").build())
                .build();
        ToolExecutor executor = (request, memoryId) -> tool.call(request.arguments());
        return AiServices.builder(Assistant.class)
                .chatModel(model)
                .systemMessageProvider(memoryId -> tool.systemPrompt())
                .tools(Map.of(specification, executor))
                .build();
    }

    /** Asks for one command, then repeats its result. */
    static final class ScriptedModel implements ChatModel {
        @Override
        public ChatResponse doChat(ChatRequest request) {
            ChatMessage last = request.messages().get(request.messages().size() - 1);
            ToolExecutionRequest call = ToolExecutionRequest.builder()
                    .name(request.toolSpecifications().get(0).name())
                    .arguments("{\"command\": \"jq add /orders.json\"}")
                    .build();
            AiMessage answer =
                    last instanceof ToolExecutionResultMessage result ? AiMessage.from(result.text()) : AiMessage.from(call);
            return ChatResponse.builder().aiMessage(answer).build();
        }
    }

    @Test
    void theModelGetsTheResultOfItsCommand() {
        try (Bash bash = Bash.builder().file("/orders.json", "[40, 2]").maxOutputBytes(20_000).build()) {
            String answer = withShell(new ScriptedModel(), BashTool.of(bash)).chat("What do the orders add up to?");
            assertContains(answer, "\"stdout\":\"42\\n\"");
        }
    }
}
