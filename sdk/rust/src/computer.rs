use hyper::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Result, Sandbox, wire};

/// A sandbox's desktop, which starts at its first use. Coordinates are pixels from its top left.
#[derive(Clone, Copy, Debug)]
pub struct Computer<'a>(pub(crate) &'a Sandbox);

impl Computer<'_> {
    /// Takes a picture of the screen.
    pub fn screenshot(self) -> TakeScreenshot {
        TakeScreenshot(self.0.call(Method::POST, "/screenshot"))
    }

    /// The screen's size, and where the pointer is.
    pub async fn screen(self) -> Result<Screen> {
        self.0.call(Method::GET, "/screen").fetch().await
    }

    /// Uses the mouse. `action` is `move`, `click`, `double_click`, `triple_click`, `drag`, `down`,
    /// `up` or `scroll`.
    pub fn mouse(self, action: &str) -> UseMouse {
        UseMouse(self.0.call(Method::POST, "/mouse").with("action", action))
    }

    /// Uses the keyboard. `action` is `type`, which takes `text`, or `key`, `down` or `up`, which
    /// take `keys`.
    pub fn keyboard(self, action: &str) -> UseKeyboard {
        UseKeyboard(
            self.0
                .call(Method::POST, "/keyboard")
                .with("action", action),
        )
    }

    /// Short for `mouse("click").at(x, y)`.
    pub fn click(self, x: u32, y: u32) -> UseMouse {
        self.mouse("click").at(x, y)
    }

    /// Short for `keyboard("type").text(text)`.
    pub fn type_text(self, text: &str) -> UseKeyboard {
        self.keyboard("type").text(text)
    }

    /// Short for `keyboard("key").keys(keys)`.
    pub fn press(self, keys: &str) -> UseKeyboard {
        self.keyboard("key").keys(keys)
    }
}

builder! {
    /// See [`Computer::screenshot`].
    TakeScreenshot -> Screenshot {
        /// Shrinks the picture. It is at most 1.
        scale: f64 => "scale",
        /// `png`, the default, `jpeg` or `webp`.
        format: text => "format",
        /// From 1 to 100, for JPEG and WebP.
        quality: u8 => "quality",
    }
}

impl TakeScreenshot {
    /// Only this rectangle of the screen.
    pub fn region(self, x: u32, y: u32, width: u32, height: u32) -> Self {
        Self(self.0.with(
            "region",
            json!({"x": x, "y": y, "width": width, "height": height}),
        ))
    }
}

builder! {
    /// See [`Computer::mouse`].
    UseMouse -> () {
        /// `left`, the default, `middle` or `right`.
        button: text => "button",
        /// Of a scroll: `up`, `down`, `left` or `right`.
        direction: text => "direction",
        /// How many notches to scroll.
        amount: u32 => "amount",
        /// Keys to hold meanwhile, such as `ctrl+shift`.
        modifiers: text => "modifiers",
    }
}

impl UseMouse {
    /// Where the pointer goes first.
    pub fn at(self, x: u32, y: u32) -> Self {
        Self(self.0.with("x", x).with("y", y))
    }

    /// Where a drag ends.
    pub fn to(self, x: u32, y: u32) -> Self {
        Self(self.0.with("to_x", x).with("to_y", y))
    }
}

builder! {
    /// See [`Computer::keyboard`].
    UseKeyboard -> () {
        /// What to type.
        text: text => "text",
        /// A key such as `Enter`, or a chord such as `ctrl+c`.
        keys: text => "keys",
        /// A pause after each character.
        delay: milliseconds => "delay_ms",
    }
}

/// A picture of the screen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Screenshot {
    /// The bytes of a file of its `format`.
    #[serde(with = "wire::bytes")]
    pub image: Vec<u8>,
    /// `png`, `jpeg` or `webp`.
    pub format: String,
    /// After scaling.
    pub width: u32,
    /// After scaling.
    pub height: u32,
}

/// The screen at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Screen {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// Where the pointer is.
    pub cursor: Point,
}

/// A place on the screen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Point {
    /// From the left.
    pub x: u32,
    /// From the top.
    pub y: u32,
}
