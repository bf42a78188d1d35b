package dev.emberpod;

/** A picture of the desktop. The image is the content of a file in that format. */
public record Screenshot(byte[] image, ImageFormat format, int width, int height) {}
