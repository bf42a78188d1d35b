// Turns each line of JSON into one call of the SDK. tests/sdks/README.md has the protocol.
using System.Text.Json;
using System.Text.Json.Nodes;

using var input = new StreamReader(Console.OpenStandardInput());
while (await input.ReadLineAsync() is { } line)
{
    var request = JsonNode.Parse(line)!;
    using var cancellation = new CancellationTokenSource();
    var answer = new Call((string)request["call"]!, request["args"]!, cancellation.Token).AnswerAsync();
    if ((string?)request["args"]!["cancel_when"] is { } file)
    {
        SpinWait.SpinUntil(() => File.Exists(file));
        await cancellation.CancelAsync();
    }

    Console.WriteLine(JsonSerializer.Serialize(await answer, Call.SnakeCase));
}
