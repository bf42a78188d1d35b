using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>The desktop's size, and where its pointer is.</summary>
public sealed record Screen(int Width, int Height, ScreenPoint Cursor);

/// <summary>Pixels from the top left.</summary>
public sealed record ScreenPoint(int X, int Y);

/// <summary>A part of the screen.</summary>
public sealed record ScreenRegion(int X, int Y, int Width, int Height);

/// <summary>A picture of the desktop. The image is the content of a file in that format.</summary>
public sealed record Screenshot(ReadOnlyMemory<byte> Image, ImageFormat Format, int Width, int Height);

/// <summary>The encoding of a screenshot.</summary>
[JsonConverter(typeof(EnumConverter<ImageFormat>))]
public enum ImageFormat
{
    /// <summary>A value that is newer than this library.</summary>
    Unknown,

    /// <summary>PNG, which loses nothing.</summary>
    Png,

    /// <summary>JPEG.</summary>
    Jpeg,

    /// <summary>WebP.</summary>
    Webp,
}
