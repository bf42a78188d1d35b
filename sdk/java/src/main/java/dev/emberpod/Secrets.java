package dev.emberpod;

/** The organization's secrets, which sandboxes get as variables. No call returns a value. */
public final class Secrets {
  private final Transport transport;

  Secrets(Transport transport) {
    this.transport = transport;
  }

  /** Stores a secret that every new sandbox gets. */
  public Secret create(String name, String value) {
    return create(name, value, new SecretOptions());
  }

  /** Stores a secret. */
  public Secret create(String name, String value, SecretOptions options) {
    Fields body = options.fields.with("name", name).set("value", value);
    return transport.send(Call.post("/secrets").json(body), Secret.class);
  }

  /** Gives a secret a new value. */
  public Secret update(String name, String value) {
    return update(name, value, new SecretOptions());
  }

  /** Gives a secret a new value, and changes the options that are set. */
  public Secret update(String name, String value, SecretOptions options) {
    Fields body = options.fields.with("value", value);
    return transport.send(Call.put("/secrets/" + Call.segment(name)).json(body), Secret.class);
  }

  /** Lists them by name. */
  public Listing<Secret> list() {
    return list(new SecretQuery());
  }

  /** Lists them by name. */
  public Listing<Secret> list(SecretQuery query) {
    return new Listing<>(
        transport,
        "/secrets",
        query.fields,
        "secrets",
        "id",
        json -> Json.convert(json, Secret.class));
  }

  /** Deletes a secret. Running sandboxes keep their variable. */
  public void delete(String name) {
    transport.send(Call.delete("/secrets/" + Call.segment(name)));
  }
}
