import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;

/** Serves Kafka's own Java clients over HTTP on loopback, so that a call costs no JVM start-up. */
public class Tool {
  private static final ObjectMapper JSON = new ObjectMapper();
  private final Administration administration;
  private final Records records;

  private Tool(String bootstrap) {
    administration = new Administration(bootstrap);
    records = new Records(bootstrap);
  }

  public static void main(String[] args) throws IOException {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.createContext("/", new Tool(args[0])::handle);
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
    System.out.println("ready " + server.getAddress().getPort());
  }

  private void handle(HttpExchange exchange) throws IOException {
    try {
      String command = exchange.getRequestURI().getPath().substring(1);
      JsonNode request = JSON.readTree(exchange.getRequestBody());
      switch (command) {
        case "read" -> {
          if (request.path("readCommitted").asBoolean()) administration.awaitTransactionMarkers();
          exchange.sendResponseHeaders(200, 0);
          records.read(request, exchange.getResponseBody());
        }
        case "produce" -> reply(exchange, 200, records.produce(request));
        default -> reply(exchange, 200, administration.run(command, request));
      }
    } catch (Exception error) {
      error.printStackTrace();
      if (exchange.getResponseCode() == -1) reply(exchange, 500, error.toString());
    } finally {
      exchange.close();
    }
  }

  private static void reply(HttpExchange exchange, int status, Object body) throws IOException {
    exchange.sendResponseHeaders(status, 0);
    JSON.writeValue(exchange.getResponseBody(), body);
  }
}
