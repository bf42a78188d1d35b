using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>What a screenshot shows, and how it is encoded.</summary>
public sealed record ScreenshotOptions
{
    /// <summary>Shows only this part of the screen.</summary>
    public ScreenRegion? Region { get; init; }

    /// <summary>Shrinks it by this factor, above 0 and at most 1.</summary>
    public double? Scale { get; init; }

    /// <summary>The encoding. The default is PNG.</summary>
    public ImageFormat? Format { get; init; }

    /// <summary>The quality of JPEG and WebP, from 1 to 100.</summary>
    public int? Quality { get; init; }
}

/// <summary>Where and how the mouse acts.</summary>
public sealed record MouseOptions
{
    /// <summary>Where the pointer goes first, from the left.</summary>
    public int? X { get; init; }

    /// <summary>Where the pointer goes first, from the top.</summary>
    public int? Y { get; init; }

    /// <summary>Where a drag ends, from the left.</summary>
    public int? ToX { get; init; }

    /// <summary>Where a drag ends, from the top.</summary>
    public int? ToY { get; init; }

    /// <summary>The button. The default is the left one.</summary>
    public MouseButton? Button { get; init; }

    /// <summary>The direction of a scroll. The default is down.</summary>
    public ScrollDirection? Direction { get; init; }

    /// <summary>The notches of a scroll, from 1 to 100. The default is 3.</summary>
    public int? Amount { get; init; }

    /// <summary>Keys to hold meanwhile, such as <c>ctrl+shift</c>.</summary>
    public string? Modifiers { get; init; }
}

/// <summary>What the mouse can do.</summary>
[JsonConverter(typeof(EnumConverter<MouseAction>))]
public enum MouseAction
{
    /// <summary>Only moves.</summary>
    Move,

    /// <summary>Clicks once.</summary>
    Click,

    /// <summary>Clicks twice.</summary>
    DoubleClick,

    /// <summary>Clicks three times.</summary>
    TripleClick,

    /// <summary>Moves with a button held.</summary>
    Drag,

    /// <summary>Holds a button.</summary>
    Down,

    /// <summary>Lets go of a button.</summary>
    Up,

    /// <summary>Turns the wheel.</summary>
    Scroll,
}

/// <summary>A button of the mouse.</summary>
[JsonConverter(typeof(EnumConverter<MouseButton>))]
public enum MouseButton
{
    /// <summary>The left button.</summary>
    Left,

    /// <summary>The middle button.</summary>
    Middle,

    /// <summary>The right button.</summary>
    Right,
}

/// <summary>The way in which the view moves.</summary>
[JsonConverter(typeof(EnumConverter<ScrollDirection>))]
public enum ScrollDirection
{
    /// <summary>Towards the top.</summary>
    Up,

    /// <summary>Towards the bottom.</summary>
    Down,

    /// <summary>Towards the left.</summary>
    Left,

    /// <summary>Towards the right.</summary>
    Right,
}
