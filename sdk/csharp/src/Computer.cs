using System.Text.Json;

namespace Emberpod;

/// <summary>A sandbox's desktop, which starts when it is first used. Coordinates are the screen's pixels.</summary>
public sealed class Computer
{
    private readonly Transport _transport;
    private readonly string _path;

    internal Computer(Transport transport, string path) => (_transport, _path) = (transport, path);

    /// <summary>Takes a picture of the screen.</summary>
    public Task<Screenshot> ScreenshotAsync(
        ScreenshotOptions? options = null, CancellationToken cancellationToken = default) =>
        _transport.SendAsync<Screenshot>(
            Call.Post($"{_path}/screenshot").Body(Json.Fields(options)), cancellationToken);

    /// <summary>Fetches the screen's size and the pointer's position.</summary>
    public Task<Screen> GetScreenAsync(CancellationToken cancellationToken = default) =>
        _transport.SendAsync<Screen>(Call.Get($"{_path}/screen"), cancellationToken);

    /// <summary>Clicks the left button at a point.</summary>
    public Task ClickAsync(int x, int y, CancellationToken cancellationToken = default) =>
        MouseAsync(MouseAction.Click, new() { X = x, Y = y }, cancellationToken);

    /// <summary>Moves, clicks, drags or scrolls.</summary>
    public Task MouseAsync(
        MouseAction action, MouseOptions? options = null, CancellationToken cancellationToken = default)
    {
        var call = Call.Post($"{_path}/mouse").Body(Json.Fields(options).With("action", action));
        return _transport.SendAsync(call, cancellationToken);
    }

    /// <summary>
    /// Types any Unicode text, with a delay of up to a second after each character. A line end is Enter.
    /// </summary>
    public Task TypeAsync(string text, TimeSpan? delay = null, CancellationToken cancellationToken = default) =>
        KeyboardAsync(new { Action = "type", Text = text, DelayMs = (long?)delay?.TotalMilliseconds }, cancellationToken);

    /// <summary>Presses and releases a key, such as <c>Enter</c>, or a chord, such as <c>ctrl+c</c>.</summary>
    public Task PressAsync(string keys, CancellationToken cancellationToken = default) =>
        KeyboardAsync(new { Action = "key", Key = keys }, cancellationToken);

    /// <summary>Holds a key or a chord, until <see cref="KeyUpAsync"/>.</summary>
    public Task KeyDownAsync(string keys, CancellationToken cancellationToken = default) =>
        KeyboardAsync(new { Action = "down", Key = keys }, cancellationToken);

    /// <summary>Lets go of a key or a chord.</summary>
    public Task KeyUpAsync(string keys, CancellationToken cancellationToken = default) =>
        KeyboardAsync(new { Action = "up", Key = keys }, cancellationToken);

    private Task<JsonElement> KeyboardAsync(object body, CancellationToken cancellationToken) =>
        _transport.SendAsync(Call.Post($"{_path}/keyboard").Body(body), cancellationToken);
}
