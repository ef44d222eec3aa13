import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.quota.*;
import org.apache.kafka.common.resource.*;

/** Admin commands. Each returns only once its change is visible. */
class Administration {
  private final Admin admin;

  Administration(String bootstrap) {
    admin = Admin.create(Map.of(
        "bootstrap.servers", bootstrap, "retry.backoff.ms", 20, "reconnect.backoff.max.ms", 100,
        "request.timeout.ms", 10_000));
  }

  Object run(String command, JsonNode request) throws Exception {
    String topic = request.path("topic").asText();
    switch (command) {
      case "createTopic" -> createTopic(topic, request);
      case "deleteTopic" -> {
        admin.deleteTopics(List.of(topic)).all().get();
        await(() -> !admin.listTopics().names().get().contains(topic));
      }
      case "addPartitions" -> {
        int total = request.get("total").asInt();
        admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(total))).all().get();
        await(() -> endOffsets(topic).size() == total);
      }
      case "configureTopic" -> configureTopic(topic, strings(request.get("config")));
      case "moveLeaders" -> moveLeaders(topic);
      case "limitProducer" -> {
        var client = new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, request.get("clientId").asText()));
        var limit = new ClientQuotaAlteration.Op("producer_byte_rate", request.get("bytesPerSecond").asDouble());
        admin.alterClientQuotas(List.of(new ClientQuotaAlteration(client, List.of(limit)))).all().get();
        await(() -> admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get().containsKey(client));
      }
      case "rememberedProducers" -> {
        var first = new TopicPartition(topic, 0);
        return admin.describeProducers(List.of(first)).partitionResult(first).get().activeProducers().size();
      }
      case "createAcl" -> {
        var acl = acl(request);
        admin.createAcls(List.of(acl)).all().get();
        await(() -> !admin.describeAcls(acl.toFilter()).values().get().isEmpty());
      }
      case "deleteAcl" -> {
        var filter = acl(request).toFilter();
        admin.deleteAcls(List.of(filter)).all().get();
        await(() -> admin.describeAcls(filter).values().get().isEmpty());
      }
      case "describeTopic" -> {
        return partitions(topic).stream().map(Administration::describe).toList();
      }
      case "endOffsets" -> {
        return endOffsets(topic);
      }
      case "committedOffsets" -> {
        return committedOffsets(request.get("groupId").asText());
      }
      default -> throw new IllegalArgumentException("No such command: " + command);
    }
    return null;
  }

  /** EndTxn is answered before the markers are written, and until then a reader sees nothing. */
  void awaitTransactionMarkers() throws Exception {
    var ending = new ListTransactionsOptions().filterStates(List.of(
        TransactionState.PREPARE_COMMIT, TransactionState.PREPARE_ABORT, TransactionState.PREPARE_EPOCH_FENCE));
    await(() -> admin.listTransactions(ending).all().get().isEmpty());
  }

  private void createTopic(String topic, JsonNode request) throws Exception {
    int count = request.get("partitions").asInt();
    var wanted = new NewTopic(topic, count, (short) request.get("replicas").asInt());
    admin.createTopics(List.of(wanted.configs(strings(request.get("config"))))).all().get();
    await(() -> endOffsets(topic).size() == count);
  }

  private void configureTopic(String topic, Map<String, String> config) throws Exception {
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    var changes = new ArrayList<AlterConfigOp>();
    config.forEach((name, value) -> changes.add(new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET)));
    admin.incrementalAlterConfigs(Map.of(resource, changes)).all().get();
    await(() -> {
      Config now = admin.describeConfigs(List.of(resource)).all().get().get(resource);
      return config.keySet().stream().allMatch(name -> now.get(name).value().equals(config.get(name)));
    });
  }

  private void moveLeaders(String topic) throws Exception {
    var moves = new HashMap<TopicPartition, Optional<NewPartitionReassignment>>();
    for (var partition : partitions(topic)) {
      var replicas = new ArrayList<>(partition.replicas().stream().map(Node::id).toList());
      Collections.rotate(replicas, -1 - partition.replicas().indexOf(partition.leader()));
      moves.put(new TopicPartition(topic, partition.partition()), Optional.of(new NewPartitionReassignment(replicas)));
    }
    admin.alterPartitionReassignments(moves).all().get();
    await(() -> {
      admin.electLeaders(ElectionType.PREFERRED, moves.keySet()).partitions().get();
      return partitions(topic).stream().allMatch(now -> now.leader() != null && now.leader().id()
          == moves.get(new TopicPartition(topic, now.partition())).get().targetReplicas().get(0));
    });
  }

  private List<TopicPartitionInfo> partitions(String topic) throws Exception {
    return admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions();
  }

  private List<Long> endOffsets(String topic) throws Exception {
    var wanted = new HashMap<TopicPartition, OffsetSpec>();
    for (var partition : partitions(topic)) wanted.put(new TopicPartition(topic, partition.partition()), OffsetSpec.latest());
    var found = admin.listOffsets(wanted).all().get();
    var offsets = new ArrayList<Long>();
    for (int id = 0; id < found.size(); id++) offsets.add(found.get(new TopicPartition(topic, id)).offset());
    return offsets;
  }

  private Object committedOffsets(String groupId) throws Exception {
    var stable = new ListConsumerGroupOffsetsOptions().requireStable(true);
    var offsets = new ArrayList<Object>();
    admin.listConsumerGroupOffsets(groupId, stable).partitionsToOffsetAndMetadata().get().forEach((at, committed) ->
        offsets.add(Map.of(
            "topic", at.topic(), "partition", at.partition(),
            "offset", committed.offset(), "metadata", committed.metadata())));
    return offsets;
  }

  private static Object describe(TopicPartitionInfo partition) {
    return Map.of(
        "id", partition.partition(),
        "leader", partition.leader() == null ? -1 : partition.leader().id(),
        "replicas", partition.replicas().stream().map(Node::id).toList(),
        "inSyncReplicas", partition.isr().stream().map(Node::id).toList());
  }

  private static AclBinding acl(JsonNode request) {
    Map<String, String> acl = strings(request);
    return new AclBinding(
        new ResourcePattern(ResourceType.fromString(acl.get("type")), acl.get("name"), PatternType.LITERAL),
        new AccessControlEntry(
            acl.get("principal"), "*", AclOperation.fromString(acl.get("operation")),
            AclPermissionType.fromString(acl.get("permission"))));
  }

  private static Map<String, String> strings(JsonNode object) {
    var strings = new HashMap<String, String>();
    object.fieldNames().forEachRemaining(name -> strings.put(name, object.get(name).asText()));
    return strings;
  }

  private static void await(Callable<Boolean> condition) throws Exception {
    for (long deadline = System.nanoTime() + 60_000_000_000L; System.nanoTime() < deadline; Thread.sleep(20)) {
      try {
        if (condition.call()) return;
      } catch (ExecutionException error) {
        if (!(error.getCause() instanceof RetriableException)) throw error;
      }
    }
    throw new TimeoutException("The change did not become visible within a minute");
  }
}
