/// Defines a builder around a `Call`, with one method for each `name: kind => "field"`.
///
/// After `->` comes what awaiting it gives, if that is simply the reply.
macro_rules! builder {
    (
        $(#[$doc:meta])* $name:ident $(-> $reply:tt)? {
            $($(#[$setter_doc:meta])* $setter:ident: $kind:tt => $field:literal,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Debug)]
        #[must_use = "nothing is sent until it is awaited or streamed"]
        pub struct $name(crate::call::Call);

        impl $name {
            $(setter!($(#[$setter_doc])* $setter, $field, $kind);)*
        }

        $(awaits!($name -> $reply);)?
    };
}

macro_rules! setter {
    ($(#[$doc:meta])* $name:ident, $field:literal, text) => {
        setter!($(#[$doc])* $name, $field, impl Into<String>, |text| text.into());
    };
    ($(#[$doc:meta])* $name:ident, $field:literal, texts) => {
        setter!($(#[$doc])* $name, $field, impl IntoIterator<Item = impl Into<String>>,
            |items| crate::wire::texts(items));
    };
    ($(#[$doc:meta])* $name:ident, $field:literal, map) => {
        setter!($(#[$doc])* $name, $field,
            impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
            |pairs| crate::wire::map(pairs));
    };
    ($(#[$doc:meta])* $name:ident, $field:literal, seconds) => {
        setter!($(#[$doc])* $name, $field, std::time::Duration,
            |duration| crate::wire::seconds(duration));
    };
    ($(#[$doc:meta])* $name:ident, $field:literal, milliseconds) => {
        setter!($(#[$doc])* $name, $field, std::time::Duration,
            |duration| crate::wire::milliseconds(duration));
    };
    ($(#[$doc:meta])* $name:ident, $field:literal, $plain:ty) => {
        setter!($(#[$doc])* $name, $field, $plain, |value| serde_json::json!(value));
    };
    ($(#[$doc:meta])* $name:ident, $field:literal, $input:ty, |$value:ident| $json:expr) => {
        $(#[$doc])*
        pub fn $name(self, $value: $input) -> Self {
            Self(self.0.with($field, $json))
        }
    };
}

/// Lets a builder be awaited.
macro_rules! awaits {
    ($name:ident -> ()) => {
        awaits!($name -> (), |call| call.perform());
    };
    ($name:ident -> $reply:ty) => {
        awaits!($name -> $reply, |call| call.fetch());
    };
    ($name:ident -> $reply:ty, |$call:ident| $future:expr) => {
        impl IntoFuture for $name {
            type Output = crate::Result<$reply>;
            type IntoFuture = std::pin::Pin<Box<dyn Future<Output = Self::Output> + Send>>;

            fn into_future(self) -> Self::IntoFuture {
                let Self($call) = self;
                Box::pin(async move { $future.await })
            }
        }
    };
}
