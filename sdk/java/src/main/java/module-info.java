/** A client for Emberpod, a self-hosted sandbox platform for AI agents. */
module dev.emberpod {
  requires com.fasterxml.jackson.datatype.jsr310;
  requires transitive com.fasterxml.jackson.databind;
  requires transitive java.net.http;
  requires transitive org.jspecify;

  exports dev.emberpod;

  opens dev.emberpod to com.fasterxml.jackson.databind;
}
