import java.util.Arrays;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/** Formats storage and runs Kafka's own server in one JVM, which saves a start-up. */
public class Broker {
  /** Takes the properties file, then further arguments for the format command. */
  public static void main(String[] args) {
    try {
      String[] format = Arrays.copyOf(new String[] {"format", "--ignore-formatted", "--config"}, 3 + args.length);
      System.arraycopy(args, 0, format, 3, args.length);
      if (StorageTool.execute(format, System.err) != 0) throw new IllegalStateException("Format failed");

      var server = new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps(args[0]), false), Time.SYSTEM);
      Runtime.getRuntime().addShutdownHook(new Thread(server::shutdown));
      server.startup();
      System.out.println("ready");
      server.awaitShutdown();
    } catch (Throwable error) {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }
}
